"""Movies, or stacks of single cells, to the records of their stages, lineages and mitoses."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import Any

from mitoflow.assays.mitosis import crops, pictures, records, scale
from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.decoder import USUAL_INTERVAL
from mitoflow.assays.mitosis.framing import Framing
from mitoflow.assays.mitosis.settings import TrackSettings
from mitoflow.assays.mitosis.sightings import Observer
from mitoflow.assays.mitosis.stages import untimed_stages
from mitoflow.assays.mitosis.tables import MitosisTabulator
from mitoflow.assays.mitosis.tracker import CropFile, Tracked, Tracker, stack_frames
from mitoflow.assays.nucleus_model import nucleus_segmenter, shipped_classifier
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.nuclei.cutouts import CROP_DIAMETERS
from mitoflow.nuclei.diameter import FEWEST_FIELDS
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.reports.views import Plane, View, keep_view
from mitoflow.results.acquisitions import diameters, readable
from mitoflow.results.analysis import EVERY_ASSAY, Analysed, Analyser, Hooks, Plan
from mitoflow.statistics.design import Control

ONE_CELL = 160  # px; an array no larger is a stack of one cell
SMALLEST_NUCLEUS = 8  # px
SHOWN_FRAMES = 3


class Predictor(Analyser[TrackSettings]):
    tabulator, package, selection = MitosisTabulator, __package__, Selection("dna", movies=True)
    served_table = "stages"
    served_columns = {"track": "long", "frame": "long", "stage": "string", "probability": "double"}
    served_columns |= {"x": "double", "y": "double"}

    def load(self, model: Model) -> None:
        hardware = Hardware(self.hardware.device)
        self.classifier = model.kept(Classifier.load, model, hardware)
        self.framing = Framing.of(model)
        self.untimed = untimed_stages(
            self.classifier.names, model.description.get("validation", {})
        )
        self.ruler = scale.Ruler(
            model.kept(nucleus_segmenter, hardware), model.kept(shipped_classifier, hardware)
        )

    @classmethod
    def options_used(cls, model: Model, options: PredictOptions) -> set[str]:
        return EVERY_ASSAY | {"dna", "diameter", "interval", "crops"}

    @classmethod
    def options_for_array(cls, model: Model, image: Array) -> PredictOptions:
        return PredictOptions(crops=max(image.shape[1:], default=0) <= ONE_CELL)

    def metadata(self, sources: Sequence[Source]) -> dict[str, Any]:
        unit = "minutes" if any(source.interval for source in sources) else "frames"
        return {"stages": list(self.classifier.names), "unit": unit, "untimed": self.untimed}

    def plans(self, sources: Sequence[Source], control: Control) -> Mapping[str, Plan]:
        measure = self._in_stacks if self.options.crops else self._in_movies
        if self.options.crops and not self.framing.wide:
            return {source.name: {"diameter": self.options.diameter} for source in sources}
        found = diameters(sources, measure, control, self.options.diameter, WORKING_DIAMETER)
        return {name: {"diameter": diameter} for name, diameter in found.items()}

    def _in_movies(self, sources: Sequence[Source]) -> float | None:
        """From first frames, before an arrest or many divisions; from more if those are dark."""

        def measured(count: int) -> float | None:
            movies = readable(sources, lambda source: scale.frames_of(source.movie, count))
            return self.ruler.of_movies(chain.from_iterable(movies))

        return measured(1) or measured(FEWEST_FIELDS)

    def _in_stacks(self, sources: Sequence[Source]) -> float | None:
        def frames(source: Source) -> Array:
            return stack_frames(source.movie)[source.movie.spread(each)]

        each = scale.FRAMES_OF_STACKS // min(scale.STACKS, len(sources))
        some = sources[:: max(1, len(sources) // scale.STACKS)]
        return self.ruler.of_stacks(list(islice(readable(some, frames), scale.STACKS)))

    def analyse(self, source: Source, plan: Plan, hooks: Hooks) -> Analysed:
        movie = source.movie
        diameter = plan["diameter"] or crops.stack_diameter(stack_frames(movie))
        if not self.options.crops:
            self._check(source, diameter)
        observer = Observer(self.classifier, self.framing, self.ruler.segmenter, diameter)
        interval = source.interval or USUAL_INTERVAL
        tracker = Tracker(observer, self.scoring, interval, self.hardware.threads, hooks.on_frame)
        with TemporaryFile() as file:
            cut = CropFile(file)
            tracked = (tracker.in_stack if self.options.crops else tracker.in_movie)(movie, cut)
            mitoses = records.mitosis_rows(tracked, source.interval)
            record = records.as_record(tracked, mitoses, source.interval)
            if hooks.keep_picture:
                for number, mitosis in enumerate(mitoses, 1):
                    strip = pictures.film_strip(cut[mitosis["rows"]], self.framing.wide)
                    hooks.keep_picture(str(number), strip)
                record["view"] = _view(source, tracked, hooks.keep_picture)
        return Analysed(record)

    def _check(self, source: Source, diameter: float) -> None:
        frames = source.movie.frames(source.movie.spread(3))
        causes = (
            self.ruler.why_not_dna(crops.one_stain(f, source.label), diameter) for f in frames
        )
        # One frame may be spoilt, so a cause must hold in another too.
        if (why := next(causes)) and any([*causes] or [why]):
            raise MitoflowError(
                f"{source.label}: shows no fluorescent nuclei: {why}. Name the DNA channel with "
                "--dna; for phase contrast, use `predict divisions`"
            )
        if diameter < SMALLEST_NUCLEUS:
            raise MitoflowError(
                f"{source.label}: its nuclei are {diameter:.0f} px across, and stages cannot be "
                f"classified below {SMALLEST_NUCLEUS} px. If they are larger, give --diameter"
            )


def _view(source: Source, tracked: Tracked, keep: Callable[[str, bytes], None]) -> View:
    movie = source.movie
    numbers = [n for n in movie.spread(SHOWN_FRAMES) if n not in tracked.dark] or [0]
    planes = [
        Plane.of(crops.one_stain(frame, movie.label), frame=number)
        for number, frame in zip(numbers, movie.frames(numbers), strict=True)
    ]
    side = CROP_DIAMETERS * tracked.diameter
    return keep_view(keep, planes, side, source.pixel_size, len(movie), source.interval)
