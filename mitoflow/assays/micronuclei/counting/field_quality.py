"""The figures of a field by which it is left out, or its condition judged against the control."""

from typing import Any

import numpy as np

from mitoflow.assays.micronuclei.counting.classes import SCORED
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.imaging import Array
from mitoflow.nuclei.intensity import full_scale
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.nuclei.measure import Columns

SHARPEST = 0.1  # the quantile of the nuclei that shows the optics; thick ones look blurred anyway
STRAY = 0.5  # diameters from any nucleus, where few true micronuclei lie


def describe_quality(
    dna: Array,
    nuclei: Columns,
    micronuclei: Columns,
    distances: Array,
    diameter: float,
    settings: CountSettings,
) -> dict[str, Any]:
    """`distances` are those of the imaged ground from the nuclei, in diameters."""
    scored, whole = np.isin(nuclei["class"], SCORED), ~nuclei["border"]

    def quantile(column: str, rank: float) -> float | None:
        values = nuclei[column][scored & np.isfinite(nuclei[column])]
        return float(np.quantile(values, rank)) if values.size else None

    noise = quantile("noise", 0.5)
    stray = micronuclei["plausible"] & ~(micronuclei["gap"] <= STRAY * diameter)
    within_reach = (distances > 0) & (distances <= settings.farthest_micronucleus)
    return {
        "sharpness": quantile("sharpness", 0.5),
        "saturated": _saturated(dna, nuclei),
        "blur": quantile("blur", SHARPEST),
        "noise": noise and noise * WORKING_DIAMETER / diameter,
        "contact": float(nuclei["contact"][whole].mean()) if whole.any() else None,
        "stray_specks": int(stray.sum()),
        "open_ground": float(np.mean(distances > STRAY)) if distances.size else 0.0,
        "near_ground": float(np.mean(within_reach)) if distances.size else 0.0,
    }


def _saturated(dna: Array, nuclei: Columns) -> float:
    """Of the nuclei's pixels; or of the field's, if more, as when glare hides every nucleus."""
    if (ceiling := full_scale(dna)) is None:
        return 0.0
    # Condensed cells are not scored, and an arrest must not cost a field for their brightness.
    areas = nuclei["area"] * (nuclei["class"] != "condensed")
    in_nuclei = float(np.average(nuclei["saturated"], weights=areas)) if areas.any() else 0.0
    return max(in_nuclei, float(np.mean(dna[::4, ::4] == ceiling)))
