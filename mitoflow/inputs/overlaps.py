"""Sites of one culture that overlap, as tiles of a scan do, and which counts what they share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.inputs.alignment import SMALLEST_SIDE
from mitoflow.inputs.overlap_offset import Thumbnail, offset
from mitoflow.inputs.source import Source

CULTURE = ("arm", "time", "condition", "dose", "replicate", "plate", "well")
LARGEST_SIDE = 6000  # px; no camera gives more, so it is a scan already
PAIRS = 3  # of successive sites, that show whether an acquisition overlaps at all
LOOK_BACK = 64  # sites, among which is the one above in a scan
SAME_LAYOUT = 8  # px
Corners = list[list[int]]  # the (x, y) of each overlapping site's corner, in this one


def with_overlaps(
    plans: Mapping[str, dict[str, Any]], sources: Iterable[Source]
) -> dict[str, dict[str, Any]]:
    """The plans by name, in which each field that has any gets its `overlaps`, as `Corners`."""
    acquisitions = defaultdict[object, dict[object, list[Source]]](lambda: defaultdict(list))
    for source in sources:
        shape, culture = source.scene.shape, (source.home, *map(source.design.get, CULTURE))
        if min(shape) >= SMALLEST_SIDE and max(shape) <= LARGEST_SIDE:
            acquisitions[shape][culture].append(source)
    found = dict(plans)
    for cultures in acquisitions.values():
        scans = [sites for sites in cultures.values() if len(sites) > 1]
        for sites, layout in zip(scans, _layouts(scans), strict=False):
            named = zip(sites, layout, strict=True)
            found |= {
                site.name: plans[site.name] | {"overlaps": corners}
                for site, corners in named
                if corners
            }
    return found


def counted_here(points: Array, shape: Sequence[int], corners: Corners) -> Array:
    """(N,) for (N, 2) of x and y. Of the sites that show a point, it goes to the nearest."""
    half, here = np.array(shape[::-1]) / 2, np.ones(len(points), bool)
    # The small part breaks a tie alike in both sites.
    from_middle = points - half + (0.501, 0.5003)
    for corner in corners:
        from_other = from_middle - corner
        nearer = (from_other**2).sum(1) < (from_middle**2).sum(1)
        here &= ~(nearer & (np.abs(from_other) < half).all(1))
    return here


def as_border(
    reasons: Sequence[str], centres: Array, shape: Sequence[int], corners: Corners
) -> list[str]:
    """Why each cell is not scored. One that another site counts lies beyond this one's border."""
    here = counted_here(centres, shape, corners)
    return [reason if counts else "border" for reason, counts in zip(reasons, here, strict=True)]


def counted_area(shape: Sequence[int], corners: Corners, samples: int = 300) -> float:
    """The part of a site's area in which it counts."""
    axes = ((np.arange(samples) + 0.5) * side / samples - 0.5 for side in shape[::-1])
    points = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
    return float(counted_here(points, shape, corners).mean())


def _layouts(scans: list[list[Source]]) -> list[list[Corners]]:
    """For each scan, the corners of each site; nothing if successive sites do not overlap."""
    matcher = _Matcher()
    pairs = islice((pair for sites in scans for pair in pairwise(sites)), PAIRS)
    if all(matcher.offset(*pair) is None for pair in pairs):
        return []
    layouts: list[list[Corners]] = []
    repeated = None  # a plate's wells are scanned alike, so two that agree stand for the rest
    for sites in scans:
        if repeated and _numbers(sites) == repeated[0]:
            layouts.append(repeated[1])
            continue
        layouts.append(layout := _layout(sites, matcher))
        if all(_numbers(sites)) and len(layouts) > 1 and _agree(layout, layouts[-2]):
            repeated = _numbers(sites), layout
    return layouts


def _numbers(sites: list[Source]) -> list[str | None]:
    return [site.design.get("site") for site in sites]


def _agree(first: list[Corners], second: list[Corners]) -> bool:
    if not all(first) or list(map(len, first)) != list(map(len, second)):
        return False
    return bool(np.abs(np.concatenate(first) - np.concatenate(second)).max() <= SAME_LAYOUT)


def _layout(sites: list[Source], matcher: "_Matcher") -> list[Corners]:
    """Each site is tried against the earlier ones, until it has a place in every mosaic near it."""
    places, mosaics = np.zeros((len(sites), 2), int), np.arange(len(sites))
    for last, site in enumerate(sites):
        for earlier in reversed(range(max(0, last - LOOK_BACK), last)):
            if mosaics[earlier] == mosaics[last]:
                continue
            if (corner := matcher.offset(sites[earlier], site)) is not None:
                joined = mosaics == mosaics[last]
                places[joined] += places[earlier] + corner - places[last]
                mosaics[joined] = mosaics[earlier]
    layout = []
    for place, mosaic in zip(places, mosaics, strict=True):
        corners = places[mosaics == mosaic] - place
        near = (np.abs(corners) < sites[0].scene.shape[::-1]).all(1) & corners.any(1)
        layout.append(corners[near].tolist())
    return layout


class _Matcher:
    def __init__(self) -> None:
        self.sites: dict[str, Source] = {}
        self.pixels = lru_cache(4)(lambda name: self.sites[name].read([0])[0])
        self.thumbnail = lru_cache(LOOK_BACK + 2)(lambda name: Thumbnail.of(self.pixels(name)))

    def offset(self, first: Source, second: Source) -> Array | None:
        a, b = first.name, second.name
        self.sites |= {a: first, b: second}
        try:
            return offset(
                self.thumbnail(a), self.thumbnail(b), lambda: (self.pixels(a), self.pixels(b))
            )
        except MitoflowError:  # it fails by name when it is analysed
            return None
