"""Progress bars and tables. Users' text is printed as it is, never as markup."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

MOST_LINES = 12


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total). Off a terminal it prints a line at each quarter."""
    if not sys.stderr.isatty():
        quarters = {0}

        def line(done: int, total: int) -> None:
            if (quarter := 4 * done // total) not in quarters and total > 1:
                quarters.add(quarter)
                print(f"{title}: {done}/{total}", file=sys.stderr, flush=True)

        yield line
        return
    from rich import progress
    from rich.console import Console

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        title, *columns, console=Console(stderr=True), refresh_per_second=4
    ) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(
            "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        )
