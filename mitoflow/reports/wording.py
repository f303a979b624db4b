"""Numbers and names as a reader sees them."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from mitoflow.statistics.measures import Measure

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Control characters break an SVG file or turn a line around, so they become spaces."""
    return _UNPRINTABLE.sub(" ", text)


def wrapped(text: str, width: int = 28) -> str:
    """A name for a figure, in lines."""
    return textwrap.fill(printable(text), width, max_lines=4, placeholder="…")


def listed(words: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def group_name(key: Sequence[str]) -> str:
    *arm, time, condition, dose = key
    setting = ", ".join(filter(None, [*arm, time and f"time {time}"]))
    return " ".join(filter(None, [condition, dose, setting and f"({setting})"]))


def group_of(design: Mapping[str, str]) -> str:
    return group_name([design.get(key, "") for key in ("time", "condition", "dose")])


def p_text(value: float, prefix: str = "") -> str:
    if value != value:
        return ""
    if value < 0.001:
        return f"{prefix}< 0.001"
    return f"{prefix}{'= ' if prefix else ''}{value:.{3 if value < 0.1 else 2}f}"


def percent(value: float | None, digits: int = 1) -> str:
    return "" if value is None or value != value else f"{100 * value:.{digits}f}%"


def measured(value: float | None, measure: Measure) -> str:
    if not measure.per:
        return percent(value, 2)
    return "" if value is None or value != value else f"{float(f'{value:.3g}'):g}"


def number(value: float | None, digits: int = 0) -> str:
    return "" if value is None or value != value else f"{value:,.{digits}f}"
