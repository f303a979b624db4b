"""What microscopes write into file names: well, site, channel, Z plane and time point."""

import re
from dataclasses import dataclass
from pathlib import Path

from mitoflow.inputs.channels import CYTOSKELETON_STAINS, DNA_STAINS
from mitoflow.statistics.design import Design, well_name

GUID = r"[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}"
HARMONY = re.compile(r"(r\d\dc\d\d)f(\d+)p\d+-ch\d+(?:sk(\d+)|t(\d+))?", re.IGNORECASE)
IMAGEXPRESS = re.compile(
    rf"(?:(.+)_)?(A?[A-Z]\d\d)(?=_[sw]\d)(?:_s(\d+))?(?:_w\d)?(?:_?{GUID})?", re.IGNORECASE
)
OTHER_STAINS = (
    r"e?gfp|rfp|yfp|cfp|fitc|tritc|cy[357]|mcherry|txred|(?:af|alexa)\d{3}|brightfield|bf"
)
CHANNEL_TOKENS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?<![a-z])ch(?:annel)?[ _-]?(\d+)",  # Harmony, Leica, Keyence
        r"(?<=_)w(\d)(?:[a-z][^_]*)?(?=_|$)",  # ImageXpress, MetaMorph
        r"(?<=f\d\d)d(\d)$",  # Cellomics, from 0
        r"^c(\d)(?=-)",  # Fiji's Split Channels
        r"(?<=[_\d])c(\d{1,2})(?=(?:_org)?$)(?<![_ -]c\d\d)(?<!r\d\dc\d\d)",  # ZEN, but no well
        rf"(?<![a-z])(?:{DNA_STAINS}|{CYTOSKELETON_STAINS}|{OTHER_STAINS})()(?![a-z])",
    )
]
WRAPPER_FOLDERS = re.compile(r"images|timepoint_\d+|zstep_\d+", re.IGNORECASE)


@dataclass(frozen=True)
class ChannelToken:
    text: str
    number: int | None
    rest: str  # the path without it, which the files of one field share


def is_thumbnail(path: Path) -> bool:
    return bool(re.search(rf"_thumb({GUID})?$", path.stem, re.IGNORECASE))


def identity(path: Path) -> tuple[str, str]:
    """The folder and stem of a file without what differs between its Z planes or is random."""
    folder = path.parent.parent if re.fullmatch(r"ZStep_\d+", path.parent.name) else path.parent
    stem = re.sub(rf"_?{GUID}$", "", path.stem, flags=re.IGNORECASE)
    if HARMONY.match(stem):
        stem = re.sub(r"p\d+-", "p-", stem, count=1)
    return str(folder), stem + path.suffix.lower()


def channel_tokens(path: Path) -> list[ChannelToken]:
    """Each part of the name that might tell one channel's file from another's."""
    folder, name = identity(path)
    stem = Path(name).stem
    return [
        ChannelToken(
            match[0],
            int(match[1]) if match[1] else None,
            f"{folder}/{stem[: match.start()]}*{stem[match.end() :]}",
        )
        for pattern in CHANNEL_TOKENS
        for match in pattern.finditer(stem)
    ]


def design_in_name(path: Path) -> Design:
    """The well and site, and the time point and plate where the name or its folders give them."""
    design: Design = {}
    if match := HARMONY.match(path.stem):
        design = {"well": match[1], "site": match[2], "time": match[3] or match[4]}
    elif match := IMAGEXPRESS.fullmatch(path.stem):
        design = {"plate": match[1], "well": match[2], "site": match[3]}
    elif match := re.fullmatch(r"(?:.+_)?([A-P]\d\d)", path.stem):  # one site, one channel
        design = {"well": match[1]}
    for folder in path.parts[-3:-1]:
        if match := re.fullmatch(r"TimePoint_(\d+)", folder):
            design["time"] = match[1]
    design = {name: value for name, value in design.items() if value}
    if "well" in design:
        design["well"] = well_name(design["well"])
    if "site" in design:
        design["site"] = str(int(design["site"]))
    if "time" in design:
        design["time"] = str(int(design["time"]) - 1)  # frames count from 0 everywhere
    return design


def home_folder(path: Path) -> Path:
    """The folder that a person named, above any that the microscope made."""
    folder = path.parent
    while WRAPPER_FOLDERS.fullmatch(folder.name):
        folder = folder.parent
    return folder
