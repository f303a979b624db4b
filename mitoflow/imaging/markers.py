"""Points that a person clicked with Fiji's Cell Counter."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from mitoflow.errors import MitoflowError
from mitoflow.imaging.scene import naming


@dataclass(frozen=True)
class Marker:
    counter: int
    name: str
    frame: int  # from 0
    x: float
    y: float


def read_markers(path: Path) -> list[Marker]:
    with naming(path):
        root = ElementTree.parse(path).getroot()
        if root.tag != "CellCounter_Marker_File":
            raise MitoflowError("this is not a file from Cell Counter")
        return [
            Marker(
                int(counter.findtext("Type", "")),
                counter.findtext("Name", ""),
                int(marker.findtext("MarkerZ", "")) - 1,
                float(marker.findtext("MarkerX", "")),
                float(marker.findtext("MarkerY", "")),
            )
            for counter in root.iter("Marker_Type")
            for marker in counter.iter("Marker")
        ]
