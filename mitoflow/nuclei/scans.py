"""Finding and measuring objects in an image of any size, a tile at a time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.matching import near_pairs
from mitoflow.imaging.tiles import Tile, tiles
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.nuclei.measure import Columns, Objects

WORKING_SIDE = 2200  # of a tile, at the network's scale; a 2160 px camera frame stays whole
LARGEST_SIDE = 4400
SCAN_TILES = 0.65  # of that side: the allocator reuses such arrays, and maps larger ones anew
MARGIN_DIAMETERS = 3
MOST_TILES_AT_ONCE = 8
SLACK_DIAMETERS = 0.5


def tiles_for(shape: tuple[int, ...], diameter: float) -> list[Tile]:
    side = min(LARGEST_SIDE, round(WORKING_SIDE * max(diameter / WORKING_DIAMETER, 0.3)))
    if max(shape) > 2 * side:
        side = round(side * SCAN_TILES)
    return tiles(shape, side, round(MARGIN_DIAMETERS * diameter))


def over_tiles(
    parts: list[Tile], analyse: Callable[[Tile], Objects], diameter: float, threads: int = 1
) -> Objects:
    """Join the tiles' objects, so that each is kept once.

    Two tiles may place a nucleus on either side of their seam. So each offers all that lie in its
    core or just outside, and where two offers are one nucleus, the deeper one is taken.
    """
    if len(parts) == 1:
        return analyse(parts[0])
    with ThreadPoolExecutor(min(threads, MOST_TILES_AT_ONCE)) as pool:
        found = list(pool.map(analyse, parts))
    shape = parts[-1].window[0].stop, parts[-1].window[1].stop
    for tile, objects in zip(parts, found, strict=True):
        for table in (objects.nuclei, objects.micronuclei):
            table["y"], table["x"] = table["y"] + tile.corner[0], table["x"] + tile.corner[1]

    depths = [t.depth(o.nuclei["y"], o.nuclei["x"]) for t, o in zip(parts, found, strict=True)]
    nucleus_ids = _new_ids([objects.nuclei for objects in found], depths, diameter)

    # A micronucleus goes with its nucleus; one that has none goes by its own place.
    depths = []
    for tile, objects, ids in zip(parts, found, nucleus_ids, strict=True):
        table = objects.micronuclei
        own = tile.depth(table["y"], table["x"])
        kept = np.where(ids[table["nucleus"]] > 0, np.maximum(own, 0), -np.inf)
        depths.append(np.where(table["nucleus"] > 0, kept, own))
        table["nucleus"] = ids[table["nucleus"]]
    micronucleus_ids = _new_ids([objects.micronuclei for objects in found], depths, diameter)

    def table_of(tables: list[Columns], ids: list[Array]) -> Columns:
        kept = np.concatenate([new[1:] > 0 for new in ids])
        return {name: np.concatenate([one[name] for one in tables])[kept] for name in tables[0]}

    def mask_of(masks: list[Runs], ids: list[Array]) -> Runs:
        placed = zip(masks, ids, parts, strict=True)
        return Runs.joined([mask.placed(new, tile.corner, shape) for mask, new, tile in placed])

    return Objects(
        table_of([objects.nuclei for objects in found], nucleus_ids),
        table_of([objects.micronuclei for objects in found], micronucleus_ids),
        mask_of([objects.nucleus_mask for objects in found], nucleus_ids),
        mask_of([objects.micronucleus_mask for objects in found], micronucleus_ids),
    )


def _new_ids(tables: list[Columns], depths: list[Array], diameter: float) -> list[Array]:
    """For each tile, old id to new id, with 0 for an object that another tile keeps."""
    sizes = [len(depth) for depth in depths]
    depth, tile = np.concatenate(depths), np.repeat(np.arange(len(sizes)), sizes)
    x, y, area = (np.concatenate([table[name] for table in tables]) for name in ("x", "y", "area"))
    slack = SLACK_DIAMETERS * diameter
    kept = depth > -slack
    seen_twice = depth <= diameter * (MARGIN_DIAMETERS + 1)
    offered = np.flatnonzero(kept & seen_twice)
    points = np.column_stack([x, y])[offered]
    pairs, _ = near_pairs(points, points, 2 * slack)
    first, second = offered[pairs[pairs[:, 0] < pairs[:, 1]]].T
    radius = np.sqrt(np.maximum(area[first], area[second]) / np.pi)
    same = np.hypot(x[first] - x[second], y[first] - y[second]) < np.maximum(0.8 * radius, 2)
    same &= tile[first] != tile[second]
    for one, other in zip(first[same], second[same], strict=True):
        if kept[one] and kept[other]:
            kept[other if depth[one] >= depth[other] else one] = False
    numbers = np.cumsum(kept) * kept
    return [np.append(0, part) for part in np.split(numbers, np.cumsum(sizes)[:-1])]
