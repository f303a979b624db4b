"""What an assay tells the page about a source's objects. Each sequence follows their table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mitoflow.reports.packing import Packed
from mitoflow.reports.packing import pack as pack


@dataclass(frozen=True)
class Mark:
    """One id of a view's `marks`, such as a micronucleus."""

    owner: int  # the object's place in its table, from 1; 0 for none
    label: str
    colour: str
    pointed: bool = False  # it decided its owner's call, so a card points at it
    centre: tuple[float, float] | None = None  # x and y, for one that has no outline


@dataclass(frozen=True)
class Strip:
    """A kept picture of square frames, side by side."""

    picture: str
    frames: Sequence[int] = ()  # none in the records of earlier releases
    marked: Sequence[int] = ()
    stages: Sequence[str] = ()  # of each frame; the tabulator's `legend` has their colours


@dataclass(frozen=True)
class HeatMaps:
    side: float  # px of the image that a map covers, around its object
    names: Sequence[str]
    values: Packed  # uint8 (objects, names, rows, columns)


@dataclass(frozen=True)
class Evidence:
    scores: Sequence[float | None] | None = None  # the model's confidence in each call, 0 to 1
    doubtful: Sequence[bool] = ()  # by default, those with a score under 0.9
    details: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # by their labels
    marks: Sequence[Mark] = ()
    strips: Sequence[Strip | None] = ()
    heat: HeatMaps | None = None
    features: Mapping[str, Sequence[float | None]] = field(default_factory=dict)
