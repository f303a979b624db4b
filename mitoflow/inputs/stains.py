"""The stains that names and metadata mention."""

import re
from functools import lru_cache

DNA_DYES = r"dapi|hoechst(?: ?33\d{3})?\d*|hoe?ch?st|h333?42|draq5|si?r-?dna|nucblue"
DNA_STAINS = rf"{DNA_DYES}|h2b|dna"
NUCLEI = r"nuc|nucle(?:i|us|ar)"  # which names DNA where no stain does
CYTOSKELETON_STAINS = r"f?actin|phalloidin|tubulin|cytoskeleton"
TRANSMITTED = r"phase|ph\d?|pc|dic|bf|bright ?field|trans(mitted)?|tl|dia"
NEVER_BLUE = (
    r"e?gfp|rfp|yfp|cfp|fitc|tritc|cy[357]|mcherry|txred|texas ?red|(?:af|alexa ?)\d{3}"
    r"|bright ?field|bf|dic|trans|red|green"
    r"|(?<!(?<![a-z])[sm][ _-])(?<!g[012][ _-])phase"  # of contrast, and not of the cell cycle
)
OTHER_STAINS = rf"{NEVER_BLUE}|blue"


@lru_cache(maxsize=1024)
def mentions(stains: str, text: str) -> bool:
    return bool(re.search(rf"(?<![a-z])({stains})(?![a-z])", text, re.IGNORECASE))


def is_dna(text: str) -> bool:
    """MetaMorph and CellProfiler run a prefix into the stain, as in `w1cDAPI` and `OrigDNA`."""
    return mentions(rf"{DNA_STAINS}|[a-z]*(?:dapi|hoechst)[a-z]*|(?:orig|corr|raw)dna", text)
