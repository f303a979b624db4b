"""Doses and times as people type them."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from mitoflow.errors import MitoflowError

PREFIXES = {"f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "c": 1e-2, "d": 0.1, "k": 1e3}
NO_DOSE = {"", "-", "–", "—", "na", "n/a", "n.a.", "#n/a", "none", "nan", "null"}
NOT_DOSED = {"untreated", "control", "ctrl", "vehicle", "solvent", "mock", "blank"}
# Thousands marks beyond doubt: spaces, or any before a decimal mark of another kind.
GROUPED = re.compile(
    r"^(\d{1,3}(?:(?:([\s'\u2019])\d{3})+|([.,])\d{3}(?:\3\d{3})*(?=(?!\3)[.,]\d)))"
)
TYPED = re.compile(r"((?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*([^\d\s.,].*)?")
PREFIXED = re.compile(r"([fpnumck]?)(m|mol|g|gy|u|j)(?:/([numd]?)l|(/m2))?")
UNIT = (
    r"(?:[fpnuµμm]M|M|(?i:[fpnuµμ]m|(?:[pnuµμm]|mc)?(?:g|mol|i?u) ?/ ?[uµμmd]?l|[cmk]?gy|"
    r"[mk]?j/c?m[2²]|pp[mb]|%(?: ?\(?[vw]/v\)?)?))"
)
THOUSANDS = r"\d{1,3}(?:[\xa0\u2009\u202f]\d{3}| 0\d\d)+"
AMOUNT = rf"(?:{THOUSANDS}|[.,]?\d[\d.,]*?)(?:[eE]-?\d+)?\s*{UNIT}"
# `noc 2 500 nM` may be 2500 nM of noc, or 500 nM of noc 2.
NUMBER_OR_THOUSANDS = re.compile(rf"(.+) (\d{{1,3}}) (\d{{3}}\s*{UNIT})")
DOSE_IN_NAME = re.compile(rf"(?<![^\s,;:@(\[_])({AMOUNT})(?![^\s,;:)\]_])")
LONGEST_NAME = 200
HOURS_IN = {
    r"s|secs?|seconds?": 1 / 3600,
    r"mins?|minutes?|['\u2032]": 1 / 60,
    r"h|hrs?|hours?|std": 1.0,
    r"d|days?": 24.0,
    r"wks?|weeks?": 168.0,
}


@dataclass(frozen=True)
class Dose:
    amount: float  # in `unit`, with any prefix multiplied out
    unit: str


@lru_cache(maxsize=4096)
def parse_dose(text: str) -> Dose | None:
    """`0,5 µM` and `500 nM` give the same dose. Text that names no dose gives None."""
    if text.strip().lower() in NO_DOSE | NOT_DOSED:
        return None
    number, unit = _number_and_unit(text)
    factor, base = _in_base_units(unit)
    return Dose(float(f"{number * factor:.9g}"), base)


def typed_unit(text: str) -> str:
    """The unit of a dose in its usual spelling, as `µg/mL` for `ug/ml`."""
    unit = _number_and_unit(text)[1]
    if not (match := PREFIXED.fullmatch(_plain(unit))):
        return "%" if unit.startswith("%") else unit
    prefix, base, volume, area = match.groups()
    per = (area or "") if volume is None else f"/{volume}L"
    return (prefix + {"m": "M", "gy": "Gy", "u": "U", "j": "J"}.get(base, base) + per).replace(
        "u", "µ"
    )


def dose_amount(text: str) -> float:
    """For sorting: no dose comes before dose 0."""
    dose = parse_dose(text)
    return dose.amount if dose else -1.0


def _number_and_unit(text: str) -> tuple[float, str]:
    joined = GROUPED.sub(lambda found: found[1].replace(found[2] or found[3], ""), text.strip())
    if not (match := re.fullmatch(TYPED.pattern, joined, re.IGNORECASE)):
        raise MitoflowError(f"the dose {text!r} is not a number with an optional unit")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[1]):
        raise MitoflowError(
            f"the dose {text!r} could be {match[1].replace(',', '')} or "
            f"{match[1].replace(',', '.')}; write it as one of those"
        )
    return float(match[1].replace(",", ".")), match[2] or ""


def _plain(unit: str) -> str:
    plain = "".join(unicodedata.normalize("NFKC", unit).lower().split())
    plain = re.sub(r"μ|micro|mc(?=g)", "u", plain).replace("iu", "u").replace("molar", "m")
    return re.sub(r"[·.*]?([numd]?l)\^?[-−]1$", r"/\1", plain)


def _in_base_units(unit: str) -> tuple[float, str]:
    plain = _plain(unit)
    if plain.startswith("%"):
        return 1.0, "%"
    if not (match := PREFIXED.fullmatch(plain)):
        return 1.0, plain
    prefix, base, volume, area = match.groups()
    factor = PREFIXES.get(prefix, 1.0) / PREFIXES.get(volume, 1.0)
    return factor, (base + (area or "") if volume is None else f"{base}/l").replace("mol/l", "m")


@lru_cache(maxsize=4096)
def split_dose(name: str) -> tuple[str, str] | None:
    """`noc 10 µM` and `10 µM noc` are `noc` at `10 µM`. A mixture has no one dose."""
    if len(name) > LONGEST_NAME:
        return None
    if leading := re.fullmatch(rf"(\d{{1,3}}(?: \d{{3}})+\s*{UNIT}) (\D*)", name):
        return leading[2], leading[1]
    found = list(DOSE_IN_NAME.finditer(name))
    if len(found) != 1:
        return None
    before, after = name[: found[0].start()], name[found[0].end() :]
    if before.endswith(("(", "[")) and after.startswith((")", "]")):
        before, after = before[:-1], after[1:]
    rest = " ".join(filter(None, (part.strip(" \xa0,;:@_") for part in (before, after))))
    return (rest, found[0][1]) if rest else None


@lru_cache(maxsize=4096)
def hours(text: str) -> float | None:
    """`24 h`, `24h`, `1 d` and `day 1` are 24. So is `24`; other text is None."""
    plain = unicodedata.normalize("NFKC", text).strip().lower().rstrip(".")
    plain = re.sub(r"^(d|day) ?(\d+)$", r"\2 d", plain)
    if not (match := re.fullmatch(r"(?:t ?=? ?)?(\d+(?:[.,]\d+)?) ?(\D*)", plain)):
        return None
    sizes = (size for words, size in HOURS_IN.items() if re.fullmatch(words, match[2] or "h"))
    size = next(sizes, None)
    return size and round(size * float(match[1].replace(",", ".")), 9)
