"""Each field's objects, outlines and pictures, on their way into the page.

Every object is listed inside the page. Outlines and pictures go in until it is as large as an
email allows, a field of each condition in turn, and the page reads the rest from its folder.
"""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import quote

import cv2
from markupsafe import Markup

from mitoflow.reports.embedding import data_uri, jpeg_uri
from mitoflow.reports.pictures import jpeg
from mitoflow.storage import write_bytes

SIDECARS = "report_files"
FIELDS_IN_A_SIDECAR = 8
PAGE_BYTES = 15_000_000
FEWEST_BYTES = 8_000_000  # for pictures, however many objects there are
BASE64 = 4 / 3
Span = tuple[int, int]  # start and length in the scratch file


def script_json(value: Any) -> Markup:
    """JSON that cannot end the script element that holds it."""
    text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return Markup(text.replace("<", "\\u003c"))


class Excerpt(NamedTuple):
    shape: list[int]  # of the image
    x: float  # of an object that a part of it should hold
    y: float


@dataclass(frozen=True, slots=True)
class _Field:
    objects: Span
    detail: Span
    pictures: Sequence[str]  # the first shows the field
    excerpt: Excerpt | None  # none if objects cannot be placed on that picture


class Attachments:
    """They wait in `scratch`, so that memory is flat in the number of fields."""

    def __init__(self, scratch: IO[bytes], files: Mapping[str, Path]) -> None:
        self.scratch, self.files = scratch, files
        self.fields: list[_Field] = []
        self.details: set[int] = set()  # these three are inside the page
        self.pictures: list[str] = []
        self.excerpts: dict[int, dict[str, Any]] = {}

    def add(self, objects: str, detail: str, pictures: list[str], excerpt: Excerpt | None) -> None:
        """`objects` and `detail` are from `script_json`."""
        present = tuple(name for name in pictures if name in self.files)
        self.fields.append(_Field(self._put(objects), self._put(detail), present, excerpt))

    def choose(self, groups: Sequence[Sequence[int]]) -> None:
        """`groups` has the fields of each condition, both in the order of their importance."""
        left: float = max(FEWEST_BYTES, PAGE_BYTES - sum(field.objects[1] for field in self.fields))
        firsts = [group[0] for group in groups]
        if sum(self._least_bytes(index) for index in firsts) > left:
            self._cut_excerpts(firsts, 0.7 * left / len(firsts))
            left -= sum(len(excerpt["source"]) for excerpt in self.excerpts.values())
        turns = [index for index in chain(*zip_longest(*groups)) if index is not None]
        for index in turns:
            if (cost := self._least_bytes(index)) <= left:
                left -= cost
                self.details.add(index)
                self.pictures += self.fields[index].pictures[:1]
                self.excerpts.pop(index, None)
        others = (self.fields[index].pictures[1:] for index in turns if index in self.details)
        for name in filter(None, chain(*zip_longest(*others))):
            if (cost := self._picture_bytes(name)) <= left:
                left -= cost
                self.pictures.append(name)

    @property
    def complete(self) -> bool:
        return len(self.details) == len(self.fields) and len(self.pictures) == sum(
            len(field.pictures) for field in self.fields
        )

    def write_sidecars(self, folder: Path) -> None:
        """Scripts, since a page that is opened as a file may read no other kind."""
        for number, first in enumerate(range(0, len(self.fields), FIELDS_IN_A_SIDECAR)):
            some = range(len(self.fields))[first : first + FIELDS_IN_A_SIDECAR]
            outside = {n: self._get(self.fields[n].detail) for n in some if n not in self.details}
            if outside:
                script = f"Object.assign(globalThis.mitoflowDetails, {json.dumps(outside)});\n"
                write_bytes(folder / SIDECARS / f"{number}.js", script.encode())

    def elements(self) -> Iterator[Markup]:
        as_json = Markup('<script type="application/json" id="{}-{}">{}</script>\n')
        for index, field in enumerate(self.fields):
            yield as_json.format("objects", index, Markup(self._get(field.objects)))
            if index in self.details:
                yield as_json.format("detail", index, Markup(self._get(field.detail)))
            elif index in self.excerpts:
                yield as_json.format("excerpt", index, script_json(self.excerpts[index]))
        for name in self.pictures:
            yield Markup('<script type="text/plain" id="{}">{}</script>\n').format(
                picture_address(name), Markup(data_uri(self.files[name]))
            )

    def _cut_excerpts(self, indices: Sequence[int], allowed: float) -> None:
        """Where not even a field of each condition fits, a part of one does."""
        for index in indices:
            field = self.fields[index]
            if not (field.pictures and field.excerpt):
                continue
            grey = cv2.imread(str(self.files[field.pictures[0]]), cv2.IMREAD_GRAYSCALE)
            if grey is None or list(grey.shape) != field.excerpt.shape:
                continue
            part = min(1.0, math.sqrt(allowed / self._picture_bytes(field.pictures[0])))
            height, width = (math.ceil(part * side) for side in grey.shape)
            y = min(max(0, round(field.excerpt.y - height / 2)), grey.shape[0] - height)
            x = min(max(0, round(field.excerpt.x - width / 2)), grey.shape[1] - width)
            self.excerpts[index] = {
                "shape": field.excerpt.shape,
                "window": [x, y, width, height],
                "source": jpeg_uri(jpeg(grey[y : y + height, x : x + width])),
            }

    def _least_bytes(self, index: int) -> float:
        field = self.fields[index]
        return field.detail[1] + sum(map(self._picture_bytes, field.pictures[:1]))

    def _picture_bytes(self, name: str) -> float:
        return BASE64 * self.files[name].stat().st_size

    def _put(self, text: str) -> Span:
        start = self.scratch.seek(0, 2)
        return start, self.scratch.write(text.encode())

    def _get(self, span: Span) -> str:
        self.scratch.seek(span[0])
        return self.scratch.read(span[1]).decode()


def picture_address(name: str) -> str:
    """From the page's folder. It is also the id of the picture's element, if it is inside."""
    return quote(name, errors="replace")
