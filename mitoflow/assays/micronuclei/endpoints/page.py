"""What the report's sections on markers, dose curves and the micronucleus test are made from."""

from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from mitoflow.assays.micronuclei.endpoints.conclusions import Conclusions
from mitoflow.assays.micronuclei.endpoints.markers import Markers
from mitoflow.startup import importing

MOST_FIGURES, MOST_PANELS = 8, 12  # of each kind, and in each


def endpoints_page(conclusions: Conclusions, markers: Markers, folder: Path) -> dict[str, Any]:
    """The figures are saved in `folder`, and listed by their names."""
    drawn: dict[str, list[Any]] = {"curves": [], "charts": [], "thresholds": []}
    fitted = [curve for curve in conclusions.curves if curve.benchmark]
    fitted.sort(key=lambda curve: bool(np.isnan(curve.concentration)))
    for number, curve in enumerate(fitted[:MOST_FIGURES], 1):
        _figures().dose_curve(curve, folder / (name := f"benchmark_{number}.svg"))
        drawn["curves"].append(name)
    charted = [baseline for baseline in conclusions.baselines if baseline.limits]
    for number, baseline in enumerate(charted[:MOST_FIGURES], 1):
        _figures().control_chart(baseline, folder / (name := f"control_chart_{number}.svg"))
        drawn["charts"].append((name, baseline))
    for (marker, kind), batches in markers.batches.items():
        if shown := [batch for batch in batches if batch.everything.size][:MOST_PANELS]:
            name = f"threshold_{marker}_{kind}.svg"
            _figures().thresholds(
                marker, kind, shown, partial(markers.examples, marker, kind), folder / name
            )
            drawn["thresholds"].append((name, marker, kind))
    return {"conclusions": conclusions, "markers": markers.names, "drawn": drawn}


def _figures() -> ModuleType:
    with importing():  # Matplotlib takes longer than a field does
        from mitoflow.assays.micronuclei.endpoints import figures

    return figures
