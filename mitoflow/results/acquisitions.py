"""One diameter for all the sources of an acquisition, so that conditions are judged alike."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from mitoflow.errors import MitoflowError
from mitoflow.inputs.source import Source
from mitoflow.statistics.design import Control, is_control

Read = TypeVar("Read")


def acquisitions(sources: Sequence[Source]) -> list[list[Source]]:
    """Sources of one size, depth and pixel size are taken for one acquisition."""
    alike: dict[object, list[Source]] = defaultdict(list)
    for source in sources:
        scene = source.scene
        alike[scene.shape, scene.dtype, f"{source.pixel_size or 0:.3g}"].append(source)
    return list(alike.values())


def diameters(
    sources: Sequence[Source],
    measure: Callable[[Sequence[Source]], float | None],
    control: Control,
    given: float | None,
    default: float,
) -> dict[str, float]:
    """By name; measured on the controls if they show any cell, since drugs change its size."""
    found: dict[str, float] = {}
    for members in acquisitions(sources):
        controls = [source for source in members if is_control(source.design, control)]
        diameter = given or (measure(controls) if controls else None) or measure(members) or default
        found |= {source.name: diameter for source in members}
    return found


def readable(sources: Iterable[Source], read: Callable[[Source], Read]) -> Iterator[Read]:
    for source in sources:
        with suppress(MitoflowError):  # it is reported when its own turn comes
            yield read(source)
