"""What the headers of a sample sheet or a plate map mean, as people type them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from mitoflow.statistics.doses import UNIT

DESIGN_COLUMNS = (
    *("condition", "dose", "replicate", "plate", "well", "site", "time"),
    *("arm", "role", "control"),
)
# Where a table has several words for one column, the earliest here is taken.
WORDS = {
    "condition": "condition treatment compound drug chemical substance testitem testarticle agent "
    "perturbation cmpd cpd inhibitor behandlung bedingung traitement tratamiento",
    "dose": "dose concentration conc dosage doselevel finalconcentration finalconc dosis "
    "konzentration",
    "replicate": "biologicalreplicate biologicalrep bioreplicate biorep biolrep replicate rep repl "
    "biologicalrepeat repeat replica replikat",
    "plate": "plate platebarcode barcode",
    "well": "well wellposition wellpos welllocation wellcoordinate",
    "site": "site fov",
    "time": "time timepoint treatmenttime treatmentduration duration incubationtime incubation "
    "harvesttime harvest samplingtime zeit",
    "arm": "arm",
    "role": "role",
    "control": "control comparewith comparedwith comparedto",
}
RANKS = {
    word: (column, rank) for column, text in WORDS.items() for rank, word in enumerate(text.split())
}
TIME_UNIT = r"(?i:h|hrs?|hours?|mins?|minutes?|days?|d|s|secs?)"
# Columns that divide an experiment into arms.
ARM_WORDS = re.compile(
    r"cell(line|type)|line|genotype|strain|clone|geneticbackground|species|tissue|sex|s9(mix)?|"
    r"metabolicactivation|activation|sirna|shrna|sgrna|knock(down|out)|zelllinie"
)
# These give the replicates where no column is called that; the earliest here that varies.
REPEATS = ("experiment", "exp", "expt", "donor", "animal", "culture", "flask")
SOLVENTS = {"vehicle", "solvent", "dissolvedin", "diluent"}
LONGEST_HEADER = 100
BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]")  # full-width ones
DECORATION = re.compile(r"^(?:image)?metadata|(?:names?|ids?|no|nr|num|number|label)$")


class Header(NamedTuple):
    column: str  # of the design; `unit`, `time unit`, `second condition`, `second dose`; or empty
    unit: str = ""
    rank: int = 0
    name: str = ""  # without the unit


def squeezed(header: str) -> str:
    """`Cell line`, `cell_line` and `Metadata_CellLine` are all `cellline`."""
    return DECORATION.sub("", re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", header).lower()))


@lru_cache(maxsize=4096)
def read_header(header: str) -> Header:
    """`Dose (µM)`, `conc_uM` and `Concentration in µM` are the dose, in µM."""
    name, unit = header.strip()[:LONGEST_HEADER].translate(BRACKETS), ""
    if match := re.fullmatch(r"(.+?)\s*[(\[]\s*(?:in )?(.*?)\s*[)\]]\W*", name) or re.fullmatch(
        rf"(.+?)(?:[\s_.,/-]+in)?[\s_.,/-]+({UNIT}|{TIME_UNIT})",
        re.sub(r"g_(?=m?[lL]$)", "g/", name),
    ):
        name, unit = match.groups()
    word = squeezed(name)
    if re.fullmatch(r"(dose|conc|concentration)?units?", word):
        return Header("unit")
    if re.fullmatch(r"timeunits?", word):
        return Header("time unit")
    if word in ("hours", "minutes", "days"):
        return Header("time", word, len(RANKS))
    if (numbered := re.fullmatch(r"(.+)([12ab])", word)) and word not in RANKS:
        column, rank = RANKS.get(numbered[1], ("", 0))
        if column in ("condition", "dose"):
            second = "" if numbered[2] in "1a" else "second "
            return Header(second + column, unit, rank, name.lower())
    column, rank = RANKS.get(word) or RANKS.get(word.removesuffix("s"), ("", 0))
    if not column and re.fullmatch(r"(compound|drug|treatment)(dose|conc|concentration)", word):
        column, rank = "dose", len(RANKS)
    if column == "replicate" and unit.lower().startswith("tech"):
        return Header("")
    if column == "time" and unit and not re.fullmatch(TIME_UNIT, unit):
        unit = ""
    return Header(column, unit if column in ("dose", "time") else "", rank, name.lower())


@lru_cache(maxsize=64)
def design_headers(headers: tuple[str, ...]) -> dict[str, list[str]]:
    """For each column of the design, the headers that give it.

    There are several only where they differ in their unit alone.
    """

    def rank(header: str) -> tuple[int, bool, int]:
        read = read_header(header)
        return read.rank, read.name.endswith(("id", "no", "number")), len(read.name)

    found: dict[str, list[str]] = {}
    for header in sorted(headers, key=rank):
        if (column := read_header(header).column) and not column.startswith("second"):
            earlier = found.setdefault(column, [])
            if not earlier or read_header(earlier[0]).name == read_header(header).name:
                earlier.append(header)
    return found


@lru_cache(maxsize=64)
def second_drug_headers(headers: tuple[str, ...]) -> dict[str, str]:
    """Those such as `Drug 2` and `Dose B`, under `condition` and `dose`."""
    columns = {read_header(header).column: header for header in headers}
    return {
        key: columns[f"second {key}"] for key in ("condition", "dose") if f"second {key}" in columns
    }


def meaning(header: str) -> str:
    return read_header(header).column or header.lower()


def arm_columns(headers: Iterable[str]) -> list[str]:
    plain = {header: re.sub(r"[(\[].*", "", header) for header in headers}
    return [header for header, name in plain.items() if ARM_WORDS.fullmatch(squeezed(name))]
