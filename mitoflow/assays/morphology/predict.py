"""Images or tables to the records of their cells."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mitoflow.assays.morphology.classifier import Classifier
from mitoflow.assays.morphology.features import FEATURES
from mitoflow.assays.morphology.layouts import METADATA
from mitoflow.assays.morphology.outliner.model import Outliner
from mitoflow.assays.morphology.outlines import (
    find_cells,
    full_scale,
    grey_channel,
    read_grey,
    with_zoom,
)
from mitoflow.assays.morphology.results import PhenotypeTabulator
from mitoflow.assays.morphology.settings import OUTLINER, CallSettings, Outlining
from mitoflow.assays.morphology.sources import MeasuredImage, sort_inputs
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.imaging.scene import naming
from mitoflow.inference.models import Model
from mitoflow.inputs.discovery import Discovery, Input, Masks, discover
from mitoflow.inputs.mask_files import CELL_ENDINGS
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.overlaps import as_border, with_overlaps
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.inputs.units import make_unique
from mitoflow.reports import pictures
from mitoflow.reports.views import Plane, View, keep_view
from mitoflow.results.analysis import EVERY_ASSAY, Analysed, Analyser, Hooks, Plan
from mitoflow.results.classes import SERVED_COLUMNS, cell_table, class_colours
from mitoflow.results.given import given_mask
from mitoflow.results.records import Record, column_of
from mitoflow.statistics.design import Control
from mitoflow.tables import parse_number

NOT_SCORED = "#999999"
UNCLASSIFIED = "cell"  # the one class of a run that has an outliner and no classifier


class Predictor(Analyser[CallSettings]):
    tabulator, package, selection = PhenotypeTabulator, __package__, Selection("all")
    served_table, served_columns = "cells", SERVED_COLUMNS
    mask_kinds = ("cells",)

    def load(self, model: Model) -> None:
        self.description, self.outlining = model.description, _outlining(model)
        self.classifier = None if model.method == OUTLINER else model.kept(Classifier.load, model)
        self.features = self.description.get("features", [])
        self.classes = self.description.get("classes", [UNCLASSIFIED])
        self.outliner = model.kept(Outliner.load, model.companions[OUTLINER], self.hardware)

    @classmethod
    def options_used(cls, model: Model, options: PredictOptions) -> set[str]:
        used = EVERY_ASSAY | {"channel", "masks"}
        by_network = _outlining(model).foreground == "network" and not options.masks
        return used if by_network else used - {"device"}

    @classmethod
    def discover(
        cls, inputs: Sequence[Input], masks: Masks | None, options: PredictOptions, model: Model
    ) -> Discovery:
        named, measured, failures = sort_inputs(inputs, model.description.get("features", FEATURES))
        for name in ("channel", "masks", "planes", "device") if not named else ():
            if name in options.model_dump(exclude_defaults=True):
                raise MitoflowError(f"morphology does not use --{name} on tables of cells")
        found = discover(named, options.applied_to(cls.selection), masks, CELL_ENDINGS)
        found.sources += measured
        found.failures[:0] = failures
        make_unique(found.sources)
        return found

    def metadata(self, sources: Sequence[Source]) -> dict[str, Any]:
        outlined, features = any(source.planes for source in sources), self.features
        return {
            "classes": self.classes,
            "columns": ["missing", *dict.fromkeys([*(FEATURES if outlined else ()), *features])],
            "features": list(features),
            "foreground": self.outlining.foreground if outlined else None,
            "ranges": self.description.get("ranges"),
            "calibration": self.description.get("calibration"),
        }

    def plans(self, sources: Sequence[Source], control: Control) -> Mapping[str, Plan]:
        """A model may take a sheet's numbers for features, and then they shape the record."""
        outlined = [source for source in sources if source.planes and source.mask is None]
        zoom = with_zoom(self.outlining, outlined, self.options.channel, self.outliner).zoom
        from_sheet = set(self.features) - set(FEATURES)
        plans = {s.name: {"zoom": zoom, "sheet": s.design if from_sheet else {}} for s in sources}
        return with_overlaps(plans, (source for source in sources if source.planes))

    def analyse(self, source: Source, plan: Plan, hooks: Hooks) -> Analysed:
        if isinstance(source, MeasuredImage):
            cells = self._classified(
                source, source.centres, source.features, [""] * len(source.numbers)
            )
            return Analysed({"cells": cells | {"cell": source.numbers}})
        image = read_grey(source, self.options.channel)
        outlining = self.outlining.model_copy(update={"zoom": plan["zoom"]})
        mask = None if source.mask is None else given_mask(source, "cells")
        with naming(source.label):
            found = find_cells(image, mask, outlining, self.outliner)
        features = dict(zip(FEATURES, found.features.T, strict=True))
        for name in (name for name in self.features if name not in FEATURES):
            features[name] = np.full(len(found.centres), _from_sheet(source, name))
        left_out = as_border(found.left_out, found.centres, image.shape, plan.get("overlaps", []))
        cells = self._classified(source, found.centres, features, left_out)
        record: Record = {"cells": cells}
        if hooks.keep_picture:
            record["view"] = self._drawn(source, image, found.mask, cells, hooks.keep_picture)
        return Analysed(record, {"cells": found.mask})

    def _classified(
        self, source: Source, centres: Array, features: dict[str, Array], left_out: list[str]
    ) -> dict[str, list[Any]]:
        values = np.column_stack([features[name] for name in self.features or features])
        reasons = np.where(np.isnan(values).all(1), "unmeasured", np.array(left_out, str))
        scored = reasons == ""
        probabilities = np.full((len(values), len(self.classes)), np.nan)
        if self.classifier:
            self.classifier.check_units(values[scored], self.scoring.farthest, source.label)
        probabilities[scored] = (
            self.classifier.probabilities(values[scored]) if self.classifier else 1
        )
        cells = cell_table(centres, reasons.tolist(), probabilities, self.classes)
        measured = features | {"missing": np.isnan(values).sum(1)}
        return cells | {name: column_of(column) for name, column in measured.items()}

    def _drawn(
        self,
        source: Source,
        image: Array,
        mask: Runs,
        cells: dict[str, list[Any]],
        keep: Callable[[str, bytes], None],
    ) -> View:
        channel = grey_channel(source, self.options.channel)
        # In the file's own levels, so that a review can show the original pixels.
        pixels = image * full_scale(source.scene.dtype)
        plane = Plane.of(pixels, channel=1 if channel is None else channel, linear=True)
        colours = class_colours(self.classes)
        outlines = [colours.get(call, NOT_SCORED) for call in cells["class"]]
        keep("overlay", pictures.overlay(pixels, plane.black, plane.white, [(mask, outlines)]))
        side = max(48, 1.3 * float(np.percentile(cells["AreaShape_MaxFeretDiameter"] or [0], 90)))
        return keep_view(keep, [plane], side, source.pixel_size, outlines=mask)


def _outlining(model: Model) -> Outlining:
    outlining = Outlining(**model.description.get("outlining", {}))
    # A model from before 0.5.0 has the zoom that suited the outliner of its day.
    return (
        outlining if "ranges" in model.description else outlining.model_copy(update={"zoom": None})
    )


def _from_sheet(source: Source, feature: str) -> float:
    typed = {
        name.casefold().removeprefix(METADATA.casefold()): text
        for name, text in source.design.items()
    }
    try:
        return parse_number(typed[feature.removeprefix(METADATA).casefold()])
    except (KeyError, ValueError):
        raise MitoflowError(
            f"{source.label}: the model needs `{feature}`, which is neither measured from images "
            "nor a column of numbers in a sample sheet"
        ) from None
