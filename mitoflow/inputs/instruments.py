"""How instruments name their files. docs/counting.md has an example of each.

A pattern's groups are `plate`, `well` (or `row` and `column`), `site`, `z`, `time` or `clock`,
`channel` and its `number`; `action` varies with the channel, and `delay` with every exposure.
"""

import re
from dataclasses import dataclass

ELAPSED = re.compile(r"(\d+)d_?(\d+)h(\d+)m")
DATED = re.compile(r"(\d{4})y(\d\d)m(\d\d)d_(\d\d)h(\d\d)m")
GUID = r"[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}"


@dataclass(frozen=True)
class Instrument:
    name: str
    pattern: str
    first_time: int = 1


INSTRUMENTS = (
    Instrument(
        "Harmony",
        r"(?:.*[_-])?(?P<well>r\d\dc\d\d)f(?P<site>\d+)p(?P<z>\d+)(?:rc\d+)?"
        r"-(?P<channel>ch(?P<number>\d+))(?:(?:sk|t)(?P<time>\d+))?.*",
    ),
    Instrument(
        "ImageXpress",
        r"(?:(?P<plate>.+?)_)??(?:(?-i:t)\d+_)?(?P<well>(?-i:A?[A-Z]|[a-p])\d\d)(?=_[sw]\d)"
        r"(?:_s(?P<site>\d+))?(?:_(?P<channel>w(?P<number>\d)[^_]*))?(?:_z(?P<z>\d+))?(?:_t\d+)?",
    ),
    Instrument(
        "CellVoyager",
        r"(?:(?P<plate>.+)_)?(?P<well>A?[A-Z]\d\d)_T(?P<time>\d+)F(?P<site>\d+)L\d+"
        r"A(?P<action>\d+)Z(?P<z>\d+)(?P<channel>C(?P<number>\d+))",
    ),
    Instrument(
        "CQ1",
        r"(?:.*_)?(?P<well>W\d{4})F(?P<site>\d+)T(?P<time>\d+)Z(?P<z>\d+|[A-Z]{3})"
        r"(?P<channel>C(?P<number>\d+))",
    ),
    Instrument(
        "Cytation",
        r"(?:.*_)?(?P<well>A?[A-Z]\d\d?)(?:ROI\d+)?_-?\d+_(?P<number>\d+)_(?P<site>\d+)"
        r"(?:Z(?P<z>\d+))?_(?P<channel>[^_]*[a-z].*)_(?P<time>\d+)",
    ),
    Instrument(
        "EVOS",
        r"(?:.*?_)??(?:(?P<rendering>T?[RDM])_)?p(?P<time>\d+)(?:_z(?P<z>\d+))?_\d+"
        r"_(?P<well>A?[A-Z]\d\d)f(?P<site>\d+)(?P<channel>d(?P<number>\d))?",
        first_time=0,
    ),
    Instrument(
        "Cellomics", r"(?:.*_)?(?P<well>[A-P]\d\d)f(?P<site>\d+)(?P<channel>d(?P<number>\d))"
    ),
    Instrument(
        "IN Cell",
        r"(?:.*[_ ])??(?P<row>A?[A-Z])(?: - |_)?(?P<column>\d\d?)(?=[ (_]+(?:fld|wv))"
        r"(?:[ (_]+(?:fld[ _](?P<site>\d+)|wv[ _](?P<channel>.+?)|wix[ _](?P<action>\d+)"
        r"|z[ _](?P<z>\d+)|time[ _](?P<time>\d+)(?P<delay>[ _-]+\d+ ?ms)?)){1,5}\)?",
    ),
    Instrument("Micro-Manager", r"img_(?P<time>\d{6,})_(?P<channel>.*)_(?P<z>\d{3,})", 0),
    Instrument(
        "Micro-Manager",
        r"img_(?P<channel>channel(?P<number>\d+))_position\d+_time(?P<time>\d+)_z(?P<z>\d+)",
        first_time=0,
    ),
    Instrument(
        "IncuCyte",
        r"(?:.*_)?(?P<well>[A-P]\d\d?)(?:_(?P<site>\d+))?"
        rf"_(?P<clock>{ELAPSED.pattern}|{DATED.pattern})(?:_.*)?",
    ),
    Instrument(
        "ScanR",
        r"(?P<well>[A-P]\d\d?)--W\d+--P(?P<site>\d+)--Z(?P<z>\d+)--T(?P<time>\d+)--(?P<channel>.+)",
        first_time=0,
    ),
    Instrument(
        "NIS-Elements",
        r"(?:.*_)?Well(?P<well>[A-P]\d\d?)_(?:.*_)?Channel(?P<channel>[^,]+)_Seq(?P<action>\d+)",
    ),
    Instrument("NIS-Elements", r"(?:.*_)?Well(?P<well>[A-P]\d\d?)_.*Seq\d+.*"),
    Instrument(
        "Columbus",
        r"0(?P<row>[0-3]\d)0(?P<column>[0-4]\d)-(?P<site>\d+)"
        r"-(?P<time>\d{3})(?P<z>\d{3})(?P<channel>(?P<number>00\d))",
    ),
)
_COMPILED = [(known, re.compile(known.pattern, re.IGNORECASE)) for known in INSTRUMENTS]


def recognise(stem: str) -> tuple[Instrument, re.Match[str]] | None:
    for instrument, pattern in _COMPILED:
        if match := pattern.fullmatch(stem):
            return instrument, match
    return None
