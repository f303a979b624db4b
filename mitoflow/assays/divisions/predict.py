"""Movies to the records of their divisions."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from mitoflow.assays.divisions import figures
from mitoflow.assays.divisions.clips import MOVIES
from mitoflow.assays.divisions.contrast import WORKING_DIAMETER
from mitoflow.assays.divisions.detector import Detector
from mitoflow.assays.divisions.diameter import rounded_diameter
from mitoflow.assays.divisions.events import Extent
from mitoflow.assays.divisions.rates import as_record
from mitoflow.assays.divisions.scans import scan
from mitoflow.assays.divisions.settings import RateSettings
from mitoflow.assays.divisions.tables import DivisionTabulator
from mitoflow.assays.divisions.windows import frame_step
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.source import Source
from mitoflow.results.acquisitions import diameters, readable
from mitoflow.results.analysis import EVERY_ASSAY, Analysed, Analyser, Hooks, Plan

SIZING_FRAMES = 6


class Predictor(Analyser[RateSettings]):
    tabulator, package = DivisionTabulator, __package__
    selection = MOVIES
    served_table = "divisions"
    served_columns = {"frame": "long", "x": "double", "y": "double", "score": "double"}

    def load(self, model: Model) -> None:
        hardware = Hardware(self.hardware.device)
        self.detector = model.kept(Detector.load, model, hardware, self.scoring.least_score)

    @classmethod
    def options_used(cls, model: Model, options: PredictOptions) -> set[str]:
        used = EVERY_ASSAY | {"channel", "diameter", "interval", "pixel_size", "wound"}
        return used - {"device"} if model.method == "svm" else used

    def metadata(self, sources: Sequence[Source]) -> dict[str, Any]:
        metric = any(source.pixel_size for source in sources)
        return {"metric": metric, "threshold": self.detector.threshold}

    def plans(self, sources: Sequence[Source], control: str | None) -> Mapping[str, Plan]:
        # Of all movies, since the controls alone may hold too few rounded cells.
        found = diameters(sources, _diameter, None, self.options.diameter, WORKING_DIAMETER)
        return {name: {"diameter": diameter} for name, diameter in found.items()}

    def analyse(self, source: Source, plan: Plan, hooks: Hooks) -> Analysed:
        movie, keep, numbers = source.movie, hooks.keep_picture, count(1)
        step = self.scoring.frame_step or frame_step(source.interval, self.detector.minutes)
        found = scan(
            movie,
            Extent(range(len(movie)), movie.first.shape, plan["diameter"], step),
            self.detector,
            self.hardware.threads,
            self.scoring.distance_step if self.options.wound else None,
            (lambda strip: keep(str(next(numbers)), strip)) if keep else None,
            hooks.on_frame,
        )
        if keep:
            keep("map", figures.event_map(found))
        return Analysed(as_record(found, source))


def _diameter(sources: Sequence[Source]) -> float:
    """From about `SIZING_FRAMES` in all, and at least two of each of a spread of the movies."""
    some = sources[:: max(1, len(sources) // (2 * SIZING_FRAMES))]
    frames = max(2, SIZING_FRAMES // len(some))
    return rounded_diameter(readable(some, lambda s: list(s.movie.frames(s.movie.spread(frames)))))
