"""The figures of a field by which it is left out, or its condition judged against the control."""

from typing import Any

import numpy as np

from mitoflow.assays.micronuclei.counting.classes import SCORED
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.imaging import Array
from mitoflow.imaging.mapped import every
from mitoflow.nuclei.intensity import full_scale
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.nuclei.measure import Columns

SHARPEST = 0.1  # the quantile of the nuclei that shows the optics; thick ones look blurred anyway
STRAY = 0.5  # diameters from any nucleus, where few true micronuclei lie


def describe_quality(
    dna: Array,
    ceiling: np.generic,
    nuclei: Columns,
    micronuclei: Columns,
    distances: Array,
    imaged: Array,
    diameter: float,
    settings: CountSettings,
) -> dict[str, Any]:
    """`ceiling` is the brightest value. `distances` from the nuclei count only where `imaged`."""
    scored, whole = np.isin(nuclei["class"], SCORED), ~nuclei["border"]

    def quantile(column: str, rank: float) -> float | None:
        values = nuclei[column][scored & np.isfinite(nuclei[column])]
        return float(np.quantile(values, rank)) if values.size else None

    def of_ground(chosen: Array) -> float:
        return float(np.count_nonzero(chosen & imaged) / (np.count_nonzero(imaged) or 1))

    noise = quantile("noise", 0.5)
    stray = micronuclei["plausible"] & ~(micronuclei["gap"] <= STRAY * diameter)
    within_reach = (distances > 0) & (distances <= settings.farthest_micronucleus)
    return {
        "sharpness": quantile("sharpness", 0.5),
        "saturated": _saturated(dna, ceiling, nuclei),
        "blur": quantile("blur", SHARPEST),
        "noise": noise and noise * WORKING_DIAMETER / diameter,
        "contact": float(nuclei["contact"][whole].mean()) if whole.any() else None,
        "stray_specks": int(stray.sum()),
        "open_ground": of_ground(distances > STRAY),
        "near_ground": of_ground(within_reach),
    }


def _saturated(dna: Array, ceiling: np.generic, nuclei: Columns) -> float:
    """Of the nuclei's pixels; or of the field's, if more, as when glare hides every nucleus."""
    if full_scale(np.asarray(ceiling)) is None:
        return 0.0
    # Condensed cells are not scored, and an arrest must not cost a field for their brightness.
    areas = nuclei["area"] * (nuclei["class"] != "condensed")
    in_nuclei = float(np.average(nuclei["saturated"], weights=areas)) if areas.any() else 0.0
    return max(in_nuclei, float(np.mean(every(dna, 4) == ceiling)))
