"""Work on every source, where one that cannot be used does not stop the others."""

from collections.abc import Callable, Iterator, Sequence

from mitoflow.errors import MitoflowError
from mitoflow.inputs.source import Source
from mitoflow.inputs.units import Failure
from mitoflow.results.workers import Result, in_parallel

Progress = Callable[[int, int], None]  # done, and in all


def attempted(
    sources: Sequence[Source],
    work: Callable[[Source], Result],
    workers: int,
    failures: list[Failure],
    progress: Progress | None = None,
) -> Iterator[tuple[Source, Result]]:
    """Do `work` on every source. One that cannot be read joins `failures`."""

    def attempt(source: Source) -> Result | Failure:
        try:
            return work(source)
        except MitoflowError as error:
            return Failure(
                source.name, str(source.paths[0]) if source.paths else "array", str(error)
            )

    # On the main thread, an interrupt stops a long movie or a scan at once.
    outcomes = map(attempt, sources) if workers < 2 else in_parallel(attempt, sources, workers)
    for done, (source, outcome) in enumerate(zip(sources, outcomes, strict=True), 1):
        if progress:
            progress(done, len(sources))
        if isinstance(outcome, Failure):
            failures.append(outcome)
        else:
            yield source, outcome


def require(some: Sequence[object], failures: Sequence[Failure]) -> None:
    """Stop if there is nothing to go on with, saying why."""
    if not some:
        causes = [failure.error for failure in failures]
        more = [f"and {len(causes) - 5} more"] if len(causes) > 5 else []
        raise MitoflowError("\n".join(["nothing could be counted", *causes[:5], *more]))
