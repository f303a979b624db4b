"""The size of nuclei for each field: one for every acquisition, measured on its controls."""

from collections.abc import Iterator, Sequence

from mitoflow.imaging import Array
from mitoflow.imaging.labels import median_diameter, pieces
from mitoflow.inputs.source import Source
from mitoflow.nuclei.detection import Detector
from mitoflow.nuclei.diameter import find_diameter
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.results import acquisitions
from mitoflow.results.given import given_mask
from mitoflow.statistics.design import Control

MOST_FIELDS = 40


def diameters(
    fields: Sequence[Source],
    detector: Detector,
    control: Control,
    given: float | None = None,
    threads: int = 1,
) -> dict[str, float]:
    def measure(members: Sequence[Source]) -> float | None:
        return find_diameter(_images(members), detector, threads=threads) or _from_masks(members)

    return acquisitions.diameters(fields, measure, control, given, WORKING_DIAMETER)


def _images(fields: Sequence[Source]) -> Iterator[Array]:
    """Spread over the batch however few are taken: steps of the golden ratio."""
    places = dict.fromkeys(int((0.5 + 0.618034 * n) % 1 * len(fields)) for n in range(MOST_FIELDS))
    return acquisitions.readable((fields[place] for place in places), Source.read_dna)


def _from_masks(fields: Sequence[Source]) -> float | None:
    masked = (field for field in fields[:MOST_FIELDS] if field.mask is not None)
    sizes = (median_diameter(pieces(mask)) for mask in acquisitions.readable(masked, given_mask))
    return next((max(size, 5.0) for size in sizes if size), None)
