"""What assays that sort cells into classes write: `cells.csv`, and shares by condition."""

from collections import Counter
from collections.abc import Iterable, Sequence

from mitoflow.statistics.measures import Measure

CELL_COLUMNS = ("field", "cell", "x", "y", "class", "probability")


def class_measures(classes: Sequence[str]) -> list[Measure]:
    return [Measure(name, f"n_{name}", "cells", "cells") for name in classes]


def class_counts(called: Iterable[str], classes: Sequence[str]) -> dict[str, int]:
    """A field's figures. Cells of any other class, such as `border`, are not scored."""
    counts = Counter(called)
    scored = {f"n_{name}": counts[name] for name in classes}
    return (
        {"cells": sum(scored.values())}
        | scored
        | {"not_scored": counts.total() - sum(scored.values())}
    )
