"""Movies, or stacks of single cells, to the records of their stages, lineages and mitoses."""

from collections.abc import Mapping, Sequence
from tempfile import TemporaryFile
from typing import Any

from mitoflow.assays.mitosis import crops, figures, records
from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.settings import TrackSettings
from mitoflow.assays.mitosis.tables import MitosisTabulator
from mitoflow.assays.mitosis.tracker import CropFile, Tracker
from mitoflow.assays.nucleus_model import nucleus_segmenter
from mitoflow.imaging import Array
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.nuclei.diameter import find_diameter
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.results.acquisitions import diameters, readable
from mitoflow.results.analysis import EVERY_ASSAY, Analysed, Analyser, Hooks, Plan

ONE_CELL = 160  # px; an array no larger is a stack of one cell


class Predictor(Analyser[TrackSettings]):
    tabulator, package, selection = MitosisTabulator, __package__, Selection("dna", movies=True)
    served_table = "stages"
    served_columns = {"track": "long", "frame": "long", "stage": "string", "probability": "double"}
    served_columns |= {"x": "double", "y": "double"}

    def load(self, model: Model) -> None:
        hardware = Hardware(self.hardware.device)
        self.classifier = model.kept(Classifier.load, model, hardware)
        self.segmenter = model.kept(nucleus_segmenter, hardware)
        self.equalising = model.description["equalising"]

    @classmethod
    def options_used(cls, model: Model, options: PredictOptions) -> set[str]:
        return EVERY_ASSAY | {"dna", "diameter", "interval", "crops"}

    @classmethod
    def options_for_array(cls, model: Model, image: Array) -> PredictOptions:
        return PredictOptions(crops=max(image.shape[1:], default=0) <= ONE_CELL)

    def metadata(self, sources: Sequence[Source]) -> dict[str, Any]:
        unit = "minutes" if any(source.interval for source in sources) else "frames"
        return {"stages": list(self.classifier.names), "unit": unit}

    def plans(self, sources: Sequence[Source], control: str | None) -> Mapping[str, Plan]:
        def first_frame(source: Source) -> Array:
            return crops.one_stain(next(source.movie.frames([0])), source.label)

        def measure(members: Sequence[Source]) -> float | None:
            """From the larger nuclei of first frames: an arrest fills a movie with small ones."""
            return find_diameter(readable(members, first_frame), self.segmenter, 0.7)

        if self.options.crops:
            return {source.name: {"diameter": self.options.diameter} for source in sources}
        found = diameters(sources, measure, control, self.options.diameter, WORKING_DIAMETER)
        return {name: {"diameter": diameter} for name, diameter in found.items()}

    def analyse(self, source: Source, plan: Plan, hooks: Hooks) -> Analysed:
        tracker = Tracker(
            self.classifier, self.equalising, self.scoring, self.hardware.threads, hooks.on_frame
        )
        with TemporaryFile() as file:
            cut = CropFile(file)
            if self.options.crops:
                tracked = tracker.in_stack(source.movie, plan["diameter"], cut)
            else:
                tracked = tracker.in_movie(source.movie, plan["diameter"], self.segmenter, cut)
            mitoses = list(records.mitosis_rows(tracked, source.interval))
            for number, mitosis in enumerate(mitoses, 1):
                if hooks.keep_picture:
                    places = figures.strip_places(len(mitosis["rows"]))
                    frames, stages = cut[mitosis["rows"][places]], mitosis["stages"][places]
                    hooks.keep_picture(
                        str(number), figures.film_strip(frames, stages, tracked.names)
                    )
        return Analysed(records.as_record(tracked, mitoses, source.interval))
