"""Numbers and names as a reader sees them."""

from collections.abc import Sequence


def group_name(key: Sequence[str]) -> str:
    time, condition, dose = key
    return " ".join(filter(None, [condition, dose, time and f"(time {time})"]))


def p_text(value: float, prefix: str = "") -> str:
    if value != value:
        return ""
    if value < 0.001:
        return f"{prefix}< 0.001"
    return f"{prefix}{'= ' if prefix else ''}{value:.{3 if value < 0.1 else 2}f}"


def percent(value: float | None, digits: int = 1) -> str:
    return "" if value is None or value != value else f"{100 * value:.{digits}f}%"


def number(value: float | None, digits: int = 0) -> str:
    return "" if value is None or value != value else f"{value:,.{digits}f}"
