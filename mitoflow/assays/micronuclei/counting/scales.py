"""The size of nuclei for each field: one for every acquisition, measured on its controls."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.labels import median_diameter, pieces
from mitoflow.imaging.masks import read_mask
from mitoflow.inputs.fields import Field
from mitoflow.nuclei.detection import Detector
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.nuclei.sizing import find_diameter

MOST_FIELDS = 40


def diameters(fields: Sequence[Field], detector: Detector, control: str | None) -> dict[str, float]:
    """Fields of one size, depth and pixel size are taken for one acquisition."""
    acquisitions: dict[object, list[Field]] = defaultdict(list)
    for field in fields:
        scene = field.scene
        acquisitions[scene.shape, scene.dtype, f"{scene.pixel_size or 0:.3g}"].append(field)
    found: dict[str, float] = {}
    for members in acquisitions.values():
        controls = [field for field in members if field.design["condition"] == control]
        diameter = (
            find_diameter(_images(controls), detector)  # drugs enlarge nuclei
            or find_diameter(_images(members), detector)
            or _from_masks(members)
        )
        found |= {field.name: diameter or WORKING_DIAMETER for field in members}
    return found


def _images(fields: Sequence[Field]) -> Iterator[Array]:
    """Spread over the batch however few are taken: steps of the golden ratio."""
    places = dict.fromkeys(int((0.5 + 0.618034 * n) % 1 * len(fields)) for n in range(MOST_FIELDS))
    for place in places if fields else []:
        with suppress(MitoflowError):  # it is reported when its own turn comes
            yield fields[place].read_dna()


def _from_masks(fields: Sequence[Field]) -> float | None:
    for field in fields[:MOST_FIELDS]:
        with suppress(MitoflowError):
            if field.mask and (
                size := median_diameter(pieces(read_mask(field.mask, field.scene.shape)))
            ):
                return max(size, 5.0)
    return None
