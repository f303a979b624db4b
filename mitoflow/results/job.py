"""A run, planned: its sources with their design, and the analyser that they go through."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mitoflow import __version__
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.layout import lay_out
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.source import Source
from mitoflow.inputs.units import Failure
from mitoflow.results.analysis import Analyser, Entry, Plan, Run
from mitoflow.results.file_copies import on_copies
from mitoflow.results.folder import RESULTS_FORMAT
from mitoflow.results.provenance import array_hash, provenance
from mitoflow.results.workers import Cluster, Result, in_parallel, usable_cores, worker_count
from mitoflow.settings import Settings
from mitoflow.statistics.design import Control
from mitoflow.storage import file_hash, value_hash

if TYPE_CHECKING:
    from mitoflow.inputs.discovery import Input, Masks

Progress = Callable[[int, int], None]  # done, and in all
NOT_IN_RECORDS = {"control", "plate_map", "workers", "masks", "history"}


@dataclass(frozen=True)
class Request:
    analyser: type[Analyser[Any]]
    model: Model
    inputs: "Sequence[Input]"
    options: PredictOptions
    scoring: Settings
    mask_arrays: "Masks | None" = None
    cluster: Cluster | None = None
    progress: Progress = lambda done, total: None
    announce: Callable[[str], None] = lambda line: None


class Job:
    def __init__(self, request: Request) -> None:
        self.request, kind, options = request, request.analyser, request.options
        used = kind.options_used(request.model, options)
        for name in options.model_dump(exclude_defaults=True).keys() - used:
            assay = request.model.description["assay"]
            raise MitoflowError(f"{assay} does not use --{name.replace('_', '-')} in this run")
        masks = options.masks if request.mask_arrays is None else request.mask_arrays
        found = kind.discover(request.inputs, masks, options, request.model)
        self.sources, self.failures = found.sources, found.failures
        self._require(self.sources)
        self.understood = found.summary
        request.announce(self.understood)
        lay_out(self.sources, options.plate_map, None)

        cores = options.workers or usable_cores()
        sizes = [int(np.prod(source.scene.shape)) for source in self.sources if source.planes]
        self.movies = kind.selection.movies  # their frames share the cores instead
        self.workers = 1 if self.movies else worker_count(sizes, cores)
        threads = 1 if request.cluster else max(1, cores // self.workers)
        remote_gpu = request.cluster and options.device == "cuda"
        hardware = Hardware("remote_cuda" if remote_gpu else options.device, threads)
        self.analyser = kind(request.model, options, request.scoring, hardware)
        self._hashed = cache(file_hash)
        scoring = {"scoring": request.scoring.model_dump()}
        self.parameters = options.model_dump(mode="json") | scoring
        # All that shapes every record.
        shaping = {k: v for k, v in self.parameters.items() if k not in NOT_IN_RECORDS}
        shaping["scoring"] = request.scoring.of_records()
        models = [request.model, *request.model.companions.values()]
        self.setup = value_hash(__version__, [model.hash for model in models], shaping)

    @property
    def input_paths(self) -> list[str]:
        named = (
            *self.request.inputs,
            self.request.options.plate_map,
            *self.request.options.history,
        )
        paths = [str(given) for given in named if isinstance(given, str | Path)]
        return paths + [str(path) for source in self.sources for path in source.paths]

    def new_run(self, control: Control) -> Run:
        model = self.request.model
        run: Run = {
            "tool": "mitoflow",
            "format": RESULTS_FORMAT,
            "version": __version__,
            "assay": model.description["assay"],
            "complete": False,
            "model": model.identity(),
            "companions": {name: other.identity() for name, other in model.companions.items()},
            "control": control,
            "original_control": self.request.options.control,
            "parameters": self.parameters,
            "setup": self.setup,
            "understood": self.understood,
            "metadata": self.analyser.metadata(self.sources),
            "fields": [],
            "review": [],
            "labels": None,
        }
        if history := self.request.options.history:
            run["history"] = self.analyser.tabulator.read_history(history, run)
        return run

    def provenance(self, source: Source) -> Entry:
        return provenance(source, self.movies, self._hashed)

    def key(self, source: Source, plan: Plan, origin: Entry) -> str:
        """Stands for all that shapes a source's record. `origin` is its `provenance`."""
        pixels = [origin["fingerprint"], *origin["inputs"].values()]
        if "markers" in origin:  # of an array, which has no file to hash
            pixels.append(origin["markers"])
        if isinstance(source.mask, np.ndarray):
            pixels.append(array_hash([source.mask]))
        planes = [
            [(plane.position, plane.time, plane.channel, plane.guessed) for plane in stack]
            for frame in source.planes[:1]
            for stack in frame
        ]
        read_as = planes, source.channel_names, source.interval, source.pixel_size
        return value_hash(self.setup, plan, pixels, read_as)

    def carried(self, work: Callable[..., Any]) -> Callable[..., Any] | None:
        """The same function of a source, run on the cluster's workers; None without a cluster."""
        cluster = self.request.cluster
        return cluster.carry(partial(on_copies, work, self.movies)) if cluster else None

    def each(
        self, work: Callable[[Source, Callable[[], None]], Result]
    ) -> Iterator[tuple[Source, Result]]:
        """`work` is also given what to call after each frame. Failures are noted, not yielded."""
        cluster, progress = self.request.cluster, self.request.progress
        by_frame = self.movies and not cluster
        frames, done = sum(len(s.movie) for s in self.sources) if by_frame else 0, count(1)

        def attempt(source: Source) -> Result | Failure:
            try:
                return work(source, lambda: progress(next(done), frames))
            except MitoflowError as error:
                file = str(source.paths[0]) if source.paths else "array"
                return Failure(source.name, file, str(error))

        sources, workers = self.sources, cluster.slots() if cluster else self.workers
        # On the main thread, an interrupt stops a long movie or a scan at once.
        outcomes = map(attempt, sources) if workers < 2 else in_parallel(attempt, sources, workers)
        for number, (source, outcome) in enumerate(zip(sources, outcomes, strict=True), 1):
            if not by_frame:
                progress(number, len(sources))
            if isinstance(outcome, Failure):
                self.failures.append(outcome)
            else:
                yield source, outcome

    def finished(self, run: Run, entries: list[Entry]) -> Run:
        self._require(entries)
        return run | {"fields": entries, "errors": list(map(asdict, self.failures))}

    def _require(self, some: Sequence[object]) -> None:
        """Stop if there is nothing to go on with, saying why."""
        if not some:
            causes = [failure.error for failure in self.failures]
            more = [f"and {len(causes) - 5} more"] if len(causes) > 5 else []
            raise MitoflowError("\n".join(["nothing could be counted", *causes[:5], *more]))
