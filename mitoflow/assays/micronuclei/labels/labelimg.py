"""Boxes from LabelImg, in its Pascal VOC and YOLO formats."""

from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from mitoflow.errors import MitoflowError
from mitoflow.imaging.scene import naming

BOX_SUFFIXES = {".xml", ".txt"}


class Box(NamedTuple):
    """About its centre, in pixels."""

    name: str
    x: float
    y: float
    width: float
    height: float


def read_boxes(path: Path, shape: tuple[int, ...]) -> list[Box]:
    """Boxes of no size, which a stray click leaves, are dropped."""
    with naming(path):
        boxes = _voc(path, shape) if path.suffix.lower() == ".xml" else _yolo(path, shape)
        for box in boxes:
            if not (-1 <= box.x <= shape[1] and -1 <= box.y <= shape[0]):
                raise MitoflowError(f"the box at ({box.x:.0f}, {box.y:.0f}) is outside the image")
    return [box for box in boxes if box.width > 0 and box.height > 0]


def _voc(path: Path, shape: tuple[int, ...]) -> list[Box]:
    root = ElementTree.parse(path).getroot()
    stated = tuple(int(root.findtext(f"size/{side}") or 0) for side in ("height", "width"))
    if all(stated) and stated != shape:
        raise MitoflowError(f"drawn on an image of shape {stated}, and this one's is {shape}")
    boxes = []
    for entry in root.findall("object"):
        left, top, right, bottom = (
            float(entry.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")
        )
        centre = (left + right - 1) / 2, (top + bottom - 1) / 2
        boxes.append(Box(entry.findtext("name", "").strip(), *centre, right - left, bottom - top))
    return boxes


def _yolo(path: Path, shape: tuple[int, ...]) -> list[Box]:
    listing = path.with_name("classes.txt")
    names = listing.read_text("utf-8-sig").splitlines() if listing.is_file() else []
    boxes = []
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        cells = line.split()
        if not cells:
            continue
        if len(cells) != 5 or not cells[0].isdecimal():
            raise MitoflowError(f"line {number} is not `class x y width height`")
        x, y, width, height = (
            float(cell) * side for cell, side in zip(cells[1:], shape[::-1] * 2, strict=True)
        )
        name = names[int(cells[0])].strip() if int(cells[0]) < len(names) else cells[0]
        boxes.append(Box(name, x - 0.5, y - 0.5, width, height))
    return boxes
