"""Lengths, times and wells, as files spell them."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

MICRONS = {
    "pm|picomet(er|re)": 1e-6,
    "å|angstrom": 1e-4,
    "nm|nanomet(er|re)": 1e-3,
    r"([uμ]|\\u00b5|\\u03bc)m|micron|micromet(er|re)": 1,
    "mm|millimet(er|re)": 1e3,
    "cm|centimet(er|re)": 1e4,
    "m|met(er|re)": 1e6,
}
MINUTES = {
    r"([uμ]|\\u00b5)s|microsecond": 1e-6 / 60,
    "ms|msec|millisecond": 1e-3 / 60,
    "s|sec|second": 1 / 60,
    "m|min|minute": 1,
    "h|hr|hour": 60,
    "d|day": 1440,
}
WELL = re.compile(r"(?:Well[ _]?)?([A-P])[ /]?(0?[1-9]|1\d|2[0-4])(?:[\W_].*)?")


def microns(length: float | str | None, unit: object) -> float | None:
    """None for an unknown unit, and for a length that is missing or 0."""
    return _converted(length, unit, MICRONS)


def minutes(duration: float | str | None, unit: object) -> float | None:
    return _converted(duration, unit, MINUTES)


def _converted(
    amount: float | str | None, unit: object, factors: Mapping[str, float]
) -> float | None:
    spelled = str(unit).strip().casefold()
    for spellings, factor in factors.items():
        if re.fullmatch(rf"({spellings})s?\.?", spelled):
            converted = float(amount or 0) * factor
            return converted if 0 < converted < float("inf") else None
    return None


def mean_interval(seconds: Mapping[int, float]) -> float | None:
    """Minutes between time points, from the clock at some of them.

    A microscope can fall behind the period that was set, so this outranks the setting.
    """
    if len(seconds) < 2:
        return None
    first, last = min(seconds), max(seconds)
    return minutes((seconds[last] - seconds[first]) / (last - first), "s")


def posix_seconds(moment: object) -> float | None:
    """A time without a zone is taken as UTC, since only differences matter."""
    try:
        parsed = datetime.fromisoformat(re.sub(r" (?=[+-]\d+$)", "", str(moment)))
    except ValueError:
        return None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def wells_named(names: Sequence[str]) -> list[str]:
    """The well of each position, provided that all are named after one. P1, P2… are not."""
    matches = [match for name in names if (match := WELL.fullmatch(name.strip()))]
    if len(matches) < len(names) or all(re.fullmatch(r"P\d+", match[0]) for match in matches):
        return [""] * len(names)
    return [match[1] + match[2] for match in matches]


def well_at(row: int, column: int) -> str:
    """From indices that start at 0. The 27th row is AA."""
    return f"{'A' * (row // 26)}{chr(ord('A') + row % 26)}{column + 1}"
