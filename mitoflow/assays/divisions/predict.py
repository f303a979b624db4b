"""Movies to the records of their divisions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from mitoflow.assays.divisions import figures
from mitoflow.assays.divisions.clips import MOVIES
from mitoflow.assays.divisions.contrast import is_grey, luminance
from mitoflow.assays.divisions.detector import Detector
from mitoflow.assays.divisions.events import Extent
from mitoflow.assays.divisions.plausibility import looks_fluorescent
from mitoflow.assays.divisions.rates import as_record
from mitoflow.assays.divisions.scale import FLUORESCENT, planned
from mitoflow.assays.divisions.scans import scan
from mitoflow.assays.divisions.settings import RateSettings
from mitoflow.assays.divisions.tables import DivisionTabulator
from mitoflow.assays.divisions.windows import frame_step
from mitoflow.imaging import Array
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.source import Source
from mitoflow.reports.views import Plane, View, keep_view
from mitoflow.results.analysis import EVERY_ASSAY, Analysed, Analyser, Hooks, Plan
from mitoflow.statistics.design import Control, is_control

VIEWED_FRAMES = 3
CARD_DIAMETERS = 2.6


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

    def plans(self, sources: Sequence[Source], control: Control) -> Mapping[str, Plan]:
        # A wound needs no exact size, and no size would give a rate to frames so far apart.
        rated = any((source.interval or 0) <= self.scoring.longest_interval for source in sources)
        given, insist = self.options.diameter, rated and not self.options.wound
        # The controls are looked through first, since they are the likeliest to divide.
        ordered = sorted(sources, key=lambda source: not is_control(source.design, control))
        return planned(ordered, self.detector, given, insist, self.hardware.threads)

    def analyse(self, source: Source, plan: Plan, hooks: Hooks) -> Analysed:
        movie, keep, numbers = source.movie, hooks.keep_picture, count(1)
        step = self.scoring.frame_step or frame_step(source.interval, self.detector.minutes)
        pictures = list(movie.frames(viewed := movie.spread(VIEWED_FRAMES)))
        if movie.channel is None and all(map(is_grey, pictures)):
            movie = replace(movie, channel=0)  # a third of the work
        found = scan(
            movie,
            Extent(range(len(movie)), movie.first.shape, plan["diameter"], step),
            self.detector,
            self.hardware.threads,
            self.scoring.distance_step if self.options.wound else None,
            (lambda strip: keep(str(next(numbers)), strip)) if keep else None,
            hooks.on_frame,
        )
        frames = dict(zip(viewed, map(luminance, pictures), strict=True))
        # A lab's own model may well have been trained on such images.
        glowing = self.detector.general and all(map(looks_fluorescent, frames.values()))
        record = as_record(found, source, FLUORESCENT if glowing else plan.get("doubt", ""))
        if keep:
            keep("map", figures.event_map(found))
            record["view"] = _view(keep, frames, source, plan["diameter"])
        return Analysed(record)


def _view(
    keep: Callable[[str, bytes], None], frames: dict[int, Array], source: Source, diameter: float
) -> View:
    planes = [Plane.of(pixels, frame=number, linear=True) for number, pixels in frames.items()]
    side = CARD_DIAMETERS * diameter
    return keep_view(keep, planes, side, source.pixel_size, len(source.movie), source.interval)
