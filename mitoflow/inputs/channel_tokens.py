"""The parts of a name that may be its channel, each with the rest, which a field's files share."""

import re

from mitoflow.inputs.file_names import WORD, FileName, Token, blank
from mitoflow.inputs.stains import CYTOSKELETON_STAINS, DNA_STAINS, NUCLEI, OTHER_STAINS

Slot = tuple[str, Token]

# Each has two groups: the token, and its number.
NUMBERED = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?<![a-z])(ch(?:annel)?[ _-]?(\d+))",  # Leica, Keyence
        # MetaMorph runs a wavelength's name, of any letters, into its number.
        r"_(w(\d)(?:(?:[a-z]|[3-7]\d\d)[^_]*)?)(?=_|$)",
        r"_(w(\d)(?:[a-z ]|[3-7]\d\d).*?)(?=(?:_s\d+)?(?:_t\d+)?$)",
        r"f\d\d(d(\d))$",  # Cellomics
        r"^(c(\d))-",  # Fiji's Split Channels
        # ZEN, NIS-Elements, FluoView and Bio-Formats, but no well.
        r"(?<=[_\d])(c(\d\d?))(?=(?:_org)?$)(?<![_ -]c\d\d)(?<!r\d\dc\d\d)",
        r"(?<![a-z])(?<!r\d\d)((?-i:c|C(?!\d\d\D))(\d{1,3}))(?=[_-]?(?:[ztm]|xy?)[\d#])",
        r"(?<![a-z])[zt](?:\d+|#)(?:_|--)?(?<![_](?=(?-i:C)\d\d$))(c(\d{1,3}))(?![a-z\d])",
        r"_((?-i:c)(\d{3,4}))$",
        r"(?<![a-z])(c=(\d+))",  # Bio-Formats, with a window for each channel
    )
]
PHRASE = re.compile(r"[^_]+")  # such as `Lamin B1`
MAY_BE_NUMBERED = re.compile(r"(?:ch(?:annel)?[ _-]?|[wdc]=?)\d", re.IGNORECASE)
WAVELENGTHS = (
    r"(?:350|365|385|390|395|405|440|445|458|470|473|475|488|514|532|543|546|555|561|568|594"
    r"|633|635|637|638|640|642|647)(?: ?nm)?"
)
STAIN = re.compile(
    rf"(?<![a-z])(?:{DNA_STAINS}|{NUCLEI}|{CYTOSKELETON_STAINS}|{OTHER_STAINS})(?![a-z])"
    rf"|(?<![a-z\d]){WAVELENGTHS}(?![a-z\d])",
    re.IGNORECASE,
)


def channel_slots(name: FileName) -> list[Slot]:
    """For each number or known stain."""
    if name.channel:
        return [name.channel]
    return [(blank(name.key, [span]), token) for span, token in _tokens(name.key)]


def word_slots(name: FileName) -> list[Slot]:
    """For each word or phrase, since any may be a stain that is not listed."""
    key = "" if name.channel else name.key
    spans = dict.fromkeys(word.span() for word in WORD.finditer(key))
    spans |= dict.fromkeys(phrase.span() for phrase in PHRASE.finditer(key) if phrase[0] != key)
    return [(f"{key[:a]}*{key[b:]}", Token(key[a:b], listed=False)) for a, b in spans]


def double_slots(name: FileName) -> list[Slot]:
    """For a channel that is named twice: by a number, and by a stain or the word next to it."""
    tokens = [] if name.channel else _tokens(name.key)
    slots = []
    for span, token in (entry for entry in tokens if entry[1].number is not None):
        others = [(place, True) for place, stain in tokens if stain.number is None]
        words = [word.span() for word in WORD.finditer(name.key)]
        after = [place for place in words if place[0] >= span[1]][:1]
        before = [place for place in words if place[1] <= span[0]][-1:]
        for place, listed in (*others, *((place, False) for place in after + before)):
            text = f"{token.text}+{name.key[slice(*place)]}"
            slots.append((blank(name.key, [span, place]), Token(text, token.number, listed)))
    return slots


def place_slots(name: FileName) -> list[Slot]:
    """For an instrument that takes its channels in steps of their own, and numbers the steps."""
    if not name.channel or "site" not in name.design:
        return []
    token = name.channel[1]  # a Cytation numbers them anew in each step
    token = Token(token.text) if name.instrument == "Cytation" else token
    return [(repr((name.design, name.time)), token)]


def folder_slot(name: FileName) -> Slot:
    """For a folder of each channel, whose files may name the channel again."""
    folder = name.folder.named.name
    found = [token for _, token in _tokens(f"_{folder}") if token.text == folder]
    found += [name.channel[1]] if name.channel and name.channel[1].text == folder else []
    rest = name.channel[0] if name.channel else name.key
    rest = blank(rest, [span for span, _ in _tokens(rest)]).replace(folder, "*")
    return rest, found[0] if found else Token(folder, listed=False)


def _tokens(key: str) -> list[tuple[tuple[int, int], Token]]:
    numbered = {
        match.span(1): Token(match[1], int(match[2]))
        for pattern in (NUMBERED if MAY_BE_NUMBERED.search(key) else ())
        for match in pattern.finditer(key)
    }
    return [*numbered.items(), *((match.span(), Token(match[0])) for match in STAIN.finditer(key))]
