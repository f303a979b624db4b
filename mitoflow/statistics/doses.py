"""Doses as people type them."""

import re
from dataclasses import dataclass

from mitoflow.errors import MitoflowError

PREFIXES = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "": 1.0}
NO_DOSE = {"", "-", "–", "na", "n/a", "#n/a", "none", "nan"}
# Thousands marks beyond doubt: spaces, or any before a decimal mark of another kind.
GROUPED = re.compile(r"^(\d{1,3}(?:(?:(\s)\d{3})+|([.,])\d{3}(?:\3\d{3})*(?=(?!\3)[.,]\d)))")
TYPED = re.compile(r"((?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)\s*([^\d\s.,].*)?")


@dataclass(frozen=True)
class Dose:
    amount: float  # in `unit`, with any prefix multiplied out
    unit: str


def parse_dose(text: str) -> Dose | None:
    """`0,5 µM` and `500 nM` give the same dose. Text that names no dose gives None."""
    typed = text.strip().lower()
    if typed in NO_DOSE:
        return None
    match = TYPED.fullmatch(
        GROUPED.sub(lambda found: found[1].replace(found[2] or found[3], ""), typed)
    )
    if not match:
        raise MitoflowError(f"the dose {text!r} is not a number with an optional unit")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[1]):
        raise MitoflowError(
            f"the dose {text!r} could be {match[1].replace(',', '')} or "
            f"{match[1].replace(',', '.')}; write it as one of those"
        )
    amount, unit = float(match[1].replace(",", ".")), match[2] or ""
    if prefixed := re.fullmatch(r"([pnuµμm]?)(m|mol/l|g/ml|gy)", unit):
        amount, unit = amount * PREFIXES[prefixed[1]], prefixed[2].replace("mol/l", "m")
    return Dose(float(f"{amount:.9g}"), unit)
