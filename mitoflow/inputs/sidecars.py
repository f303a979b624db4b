"""What instruments write beside their images: the names of channels, and the wells."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from mitoflow.imaging.formats.units import well_at, wells_named
from mitoflow.statistics.design import well_name

SETTING = re.compile(r'^"(\w+)", *"?([^"\r\n]*)', re.MULTILINE)  # in MetaMorph's `.nd` and `.HTD`


def forget() -> None:
    """The files may have changed since the last run of this process."""
    for cached in (_settings, _wavelengths, _targets, _harmony_channels, stage_wells, cq1_wells):
        cached.cache_clear()


def channel_names(folder: str, instrument: str, stem: str) -> dict[int, str]:
    """By the number in the files' names."""
    if instrument == "Harmony":
        return _harmony_channels(folder)
    if instrument in ("CellVoyager", "CQ1"):
        return _targets(folder)
    run = re.match(r"(.+?)(?:_A?[A-Z]\d\d(?:_s\d+)?)?_w\d", stem)
    return _wavelengths(folder, run[1]) if run else {}


def is_z_series(path: Path) -> bool:
    run = re.match(r"(.+?)_[wst]\d", path.stem)
    return run is not None and _settings(str(path.parent), run[1]).get("DoZSeries") == "TRUE"


@lru_cache(maxsize=256)
def stage_wells(folder: str, run: str) -> dict[str, str]:
    """By the number of MetaMorph's stage position, where all are named after wells."""
    labels = _numbered(_settings(folder, run), "Stage")
    wells = zip(labels, wells_named(list(labels.values())), strict=True)
    return {str(number): well_name(well) for number, well in wells if well}


@lru_cache(maxsize=256)
def cq1_wells(folder: str) -> dict[int, str]:
    """A CQ1 numbers its wells along the rows, so the plate's width is needed."""
    wells = {}
    for path in (*Path(folder).glob("*.mrf"), *sorted(Path(folder).glob("*.ome.xml"))[:1]):
        for tag, stated, _ in _elements(path):
            width = stated.get("Columns" if tag == "Plate" else "ColumnCount", "")
            if width.isdecimal() and (columns := int(width)) in range(1, 49):
                return {n + 1: well_at(*divmod(n, columns)) for n in range(32 * columns)}
            if named := re.match(r"W(\d+)\(R(\d\d?)C(\d\d?)\)", stated.get("Name", "")):
                wells[int(named[1])] = well_at(int(named[2]) - 1, int(named[3]) - 1)
    return wells


@lru_cache(maxsize=256)
def _settings(folder: str, run: str) -> dict[str, str]:
    for home in (Path(folder), Path(folder).parent):  # above the folder of a time point
        for suffix in (".nd", ".HTD", ".htd"):
            with suppress(OSError):
                return dict(SETTING.findall((home / f"{run}{suffix}").read_text("latin-1")))
        if not home.name.startswith("TimePoint_"):
            break
    return {}


def _numbered(settings: dict[str, str], key: str) -> dict[int, str]:
    found = ((name.removeprefix(key), value) for name, value in settings.items())
    return {int(number): value for number, value in found if number.isdecimal()}


@lru_cache(maxsize=256)
def _wavelengths(folder: str, run: str) -> dict[int, str]:
    return _numbered(_settings(folder, run), "WaveName")


@lru_cache(maxsize=256)
def _targets(folder: str) -> dict[int, str]:
    """Of Yokogawa's measurement setting, if there is just one."""
    paths = list(Path(folder).glob("*.mes"))
    return {
        int(stated["Ch"]): stated.get("Target", "")
        for tag, stated, _ in (_elements(paths[0]) if len(paths) == 1 else ())
        if tag == "Channel" and stated.get("Ch", "").isdecimal()
    }


@lru_cache(maxsize=256)
def _harmony_channels(folder: str) -> dict[int, str]:
    home = Path(folder)
    if re.fullmatch(r"r\d\dc\d\d", home.name):
        return _harmony_channels(str(home.parent))
    names: dict[int, str] = {}
    indexes = (home / "Index.idx.xml", home / "Index.xml", home.parent / "index/Index.xml")
    entries = (entry for path in indexes for entry in _elements(path))
    images = 0
    for tag, stated, element in entries:
        number = stated.get("ChannelID") or element.findtext("{*}ChannelID", "")
        if number.isdecimal() and (name := element.findtext("{*}ChannelName")):
            names[int(number)] = name
        images += tag == "Image" and len(element) > 0
        if images > 1000:  # a plate lists 100,000, and its first field has every channel
            break
    return names


def _elements(path: Path) -> Iterator[tuple[str, dict[str, str], Element]]:
    """Tags and attributes without namespaces. A missing or damaged file says nothing more."""
    with suppress(OSError, ElementTree.ParseError), path.open("rb") as stream:
        for _, element in ElementTree.iterparse(stream):
            stated = {name.rpartition("}")[2]: value for name, value in element.items()}
            yield element.tag.rpartition("}")[2], stated, element
