"""When two names, as people type them, are one."""

import re
import unicodedata
from functools import lru_cache

YES = {"yes", "true", "+", "with", "ja"}
NO = {"no", "false", "-", "–", "−", "without", "nein"}


def well_name(text: str) -> str:
    """`a1`, `A01` and `r01c01` are all `A01`. Other text is kept as it is."""
    if match := re.fullmatch(r"r(\d\d)c(\d\d)", text, re.IGNORECASE):
        row = int(match[1]) - 1
        return f"{'A' * (row // 26)}{chr(ord('A') + row % 26)}{match[2]}"
    if match := re.fullmatch(r"(A?[A-Z])[ _-]?0?(\d{1,2})", text.upper()):
        return f"{match[1]}{int(match[2]):02}"
    return text


@lru_cache(maxsize=4096)
def condition_key(name: str) -> str:
    """As `comparable`, but `007` and `7` may be two compounds."""
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
    return re.sub(r"^(\d+)[.,]0+$", r"\1", plain.replace("−", "-").replace("–", "-"))


def comparable(name: str) -> str:
    """What is left of a name without its case, spacing, final stop, or the `.0` of `1.0`."""
    return re.sub(r"^0*(\d+)$", r"\1", condition_key(name))


def label_key(name: str) -> str:
    """`day 1`, `Day_01` and `day1` are one replicate or plate; `1-11` and `11-1` are two."""
    parts = re.findall(r"\d+|[^\W\d_]+|[^\w\s#.-]", comparable(name))
    return " ".join(part.lstrip("0") or "0" for part in parts)


def arm_key(name: str) -> str:
    """`RPE-1` and `RPE1` are one arm, and so are `yes` and `+`; `+S9` and `-S9` are two."""
    plain = condition_key(name)
    if plain in YES | NO:
        return str(plain in YES)
    plain = re.sub(r"^(without|w/o|no) ", "-", re.sub(r"^with ", "+", plain))
    return re.sub(r"(?<=[^\W\d])[-_](?=\w)|\s", "", plain)


@lru_cache(maxsize=4096)
def treatment_key(name: str) -> str:
    """`Drug A`, `drug_a` and `drugA` are one condition."""
    return re.sub(r"(?<!\d)[ _]|[ _](?!\d)", "", condition_key(name))


class Spellings(dict[str, str]):
    """Called with a name, it gives the spelling in which it first met that name."""

    def __call__(self, name: str) -> str:
        return self.setdefault(comparable(name), name)
