"""Numbers and names as a reader sees them."""

import re
import textwrap
from collections.abc import Mapping, Sequence

from mitoflow.statistics.groups import GROUP
from mitoflow.statistics.groups import group_name as group_name
from mitoflow.statistics.measures import Measure

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Control characters break an SVG file or turn a line around, so they become spaces."""
    return _UNPRINTABLE.sub(" ", text)


def wrapped(text: str, width: int = 28) -> str:
    """A name for a figure, in lines."""
    return textwrap.fill(printable(text), width, max_lines=4, placeholder="…")


def shortened(text: str, width: int) -> str:
    """It keeps its end, where a dose is."""
    text, end = printable(text), width // 3
    return text if len(text) <= width else f"{text[: width - end - 1]}…{text[-end:]}"


def listed(words: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def group_of(design: Mapping[str, str]) -> str:
    return group_name([design.get(key, "") for key in GROUP])


def p_text(value: float, prefix: str = "") -> str:
    if value != value:
        return ""
    if value < 0.001:
        return f"{prefix}< 0.001"
    return f"{prefix}{'= ' if prefix else ''}{value:.{3 if value < 0.1 else 2}f}"


def percent(value: float | None, digits: int = 1) -> str:
    return "" if value is None or value != value else f"{100 * value:z.{digits}f}%"


def measured(value: float | None, measure: Measure) -> str:
    if not measure.per:
        return percent(value, 2)
    return "" if value is None or value != value else f"{float(f'{value:.3g}'):g}"


def number(value: float | None, digits: int = 0) -> str:
    if value is None or value != value:
        return ""
    return "∞" if value == float("inf") else f"{value:,.{digits}f}"
