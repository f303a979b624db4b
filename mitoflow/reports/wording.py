"""Numbers and names as a reader sees them."""

from collections.abc import Mapping, Sequence

from mitoflow.statistics.measures import Measure


def group_name(key: Sequence[str]) -> str:
    time, condition, dose = key
    return " ".join(filter(None, [condition, dose, time and f"(time {time})"]))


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
