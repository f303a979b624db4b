"""Fields, montages or single crops to the records of their cells."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mitoflow.assays.cell_cycle import figures
from mitoflow.assays.cell_cycle.channels import dna_channel, model_channels
from mitoflow.assays.cell_cycle.classifier import Classifier, GradCam
from mitoflow.assays.cell_cycle.crops import Levels, crops_at, left_out, tiles
from mitoflow.assays.cell_cycle.settings import CallSettings
from mitoflow.assays.cell_cycle.tables import PhaseTabulator
from mitoflow.assays.nucleus_model import nucleus_segmenter, shipped_classifier
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.scene import naming
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.nuclei.diameter import find_diameter
from mitoflow.nuclei.locations import locate
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.reports.wording import group_of
from mitoflow.results.acquisitions import diameters, readable
from mitoflow.results.analysis import EVERY_ASSAY, Analysed, Analyser, Hooks, Plan
from mitoflow.results.classes import SERVED_COLUMNS, cell_table

SAME_SCALE = 0.03
CELLS_AT_ONCE = 256
REFERENCE_FIELDS = 9
EXPLAINED_FIELDS, EXPLAINED_CROPS = 4, 48  # the first of a run, whose cells get Grad-CAM
Cut = Callable[[Array], Array]  # from the indices of cells to their crops, (N, C, Y, X)


class Predictor(Analyser[CallSettings]):
    tabulator, package, selection = PhaseTabulator, __package__, Selection("all")
    served_table, served_columns = "cells", SERVED_COLUMNS

    def load(self, model: Model) -> None:
        self.description, self.in_fields = model.description, _in_fields(self.options)
        self.classifier = model.kept(Classifier.load, model, self.hardware)
        self.grad_cam = model.kept(GradCam.load, model)
        if self.in_fields:
            self.segmenter = model.kept(nucleus_segmenter, Hardware(self.hardware.device))
            self.phenotypes = model.kept(shipped_classifier, Hardware(self.hardware.device))

    @classmethod
    def options_used(cls, model: Model, options: PredictOptions) -> set[str]:
        for_fields = {"dna", "diameter", "pixel_size"} if _in_fields(options) else set()
        return EVERY_ASSAY | {"channel", "crops", "tile"} | for_fields

    @classmethod
    def options_for_array(cls, model: Model, image: Array) -> PredictOptions:
        return PredictOptions(crops=max(image.shape[-2:]) <= model.description["side"])

    def metadata(self, sources: Sequence[Source]) -> dict[str, Any]:
        shown = ("classes", "channels", "side", "marker", "baselines", "validation")
        # Not in their plans, since another image in front of them is no reason to analyse anew.
        first = sources[: EXPLAINED_CROPS if self.options.crops else EXPLAINED_FIELDS]
        self.explained = {source.name for source in first}
        return {name: self.description[name] for name in shown}

    def plans(self, sources: Sequence[Source], control: str | None) -> Mapping[str, Plan]:
        def measure(members: Sequence[Source]) -> float | None:
            some = members[:: max(1, len(members) // 20)]
            images = readable(some, lambda source: source.read([self._dna(source)])[0])
            return find_diameter(images, self.segmenter)

        if not self.in_fields:
            return super().plans(sources, control)
        # Of all fields, as it was measured for the cells that the model was trained on.
        found = diameters(sources, measure, None, self.options.diameter, WORKING_DIAMETER)
        scales = self._shared_scales(sources, control)
        return {name: {"diameter": size, "scale": scales.get(name)} for name, size in found.items()}

    def _shared_scales(self, sources: Sequence[Source], control: str | None) -> dict[str, Any]:
        """Where conditions are compared, each plate's stains are scaled by its controls.

        An arrest in G2 brightens a field, and the field's own scale would hide half of it.
        """
        groups = {group_of(source.design) for source in sources}
        if self.description["standardise"] != "foreground" or len(groups) < 2:
            return {}
        plates, scales = defaultdict(list), dict[str, Any]()
        for source in sources:
            plates[source.scene.dtype, *map(source.design.get, ("replicate", "plate"))].append(
                source
            )
        for members in plates.values():
            usual = [field for field in members if field.design["condition"] == control] or members
            some = usual[:: -(-len(usual) // REFERENCE_FIELDS)]
            images = readable(some, lambda source: source.read(self._inputs(source)))
            if found := [Levels.of(pixels, "foreground").scale for pixels in images]:
                scales |= dict.fromkeys(
                    (field.name for field in members), np.median(found, 0).tolist()
                )
        return scales

    def analyse(self, source: Source, plan: Plan, hooks: Hooks) -> Analysed:
        with naming(source.label):
            centres, reasons, cut = self._field(source, plan) if plan else self._crops(source)
        classes, scored = self.description["classes"], np.flatnonzero(np.array(reasons, str) == "")
        probabilities = np.full((len(centres), len(classes)), np.nan)
        for first in range(0, len(scored), CELLS_AT_ONCE):
            some = scored[first : first + CELLS_AT_ONCE]
            probabilities[some] = self.classifier.probabilities(cut(some))
        examples = {}
        if hooks.keep_picture and source.name in self.explained:
            for place, name in enumerate(classes):
                called = scored[probabilities[scored].argmax(1) == place]
                if len(some := called[: -(-figures.SHOWN // len(self.explained))]):
                    hooks.keep_picture(str(place), figures.gallery(self.grad_cam, cut(some)))
                    examples[name] = len(some)
        cells = cell_table(centres, reasons, probabilities, classes)
        return Analysed({"cells": cells, "examples": examples})

    def _inputs(self, source: Source) -> list[int]:
        return model_channels(source, self.description, self.options)

    def _dna(self, source: Source) -> int:
        return dna_channel(source, self.description, self.options)

    def _field(self, source: Source, plan: Plan) -> tuple[Array, list[str], Cut]:
        inputs, place, description = self._inputs(source), self._dna(source), self.description
        pixels = source.read(inputs)
        dna = pixels[inputs.index(place)] if place in inputs else source.read([place])[0]
        found = locate(dna, plan["diameter"], self.segmenter)
        levels = Levels.of(pixels, description["standardise"])
        levels = Levels(levels.offset, np.array(plan["scale"])) if plan["scale"] else levels
        sizes = source.pixel_size, description["pixel_size"]
        zoom = sizes[0] / sizes[1] if sizes[0] and sizes[1] else 1.0
        zoom = 1.0 if abs(zoom - 1) < SAME_SCALE else zoom
        return (
            found.centres,
            left_out(found, plan["diameter"], self.phenotypes),
            lambda some: levels(crops_at(pixels, found.centres[some], description["side"], zoom)),
        )

    def _crops(self, source: Source) -> tuple[Array, list[str], Cut]:
        """One crop, or a montage of them."""
        side, pixels = self.description["side"], source.read(self._inputs(source))
        if {self.options.tile or length for length in pixels.shape[1:]} != {side}:
            raise MitoflowError(f"the model takes crops of {side} x {side} px, and no others")
        crops, centres = tiles(pixels, side, source.label)
        if not len(crops):
            raise MitoflowError("the image is blank")
        # A crop has no field to be standardised by, so it gets the levels of the training fields.
        usual = self.description["levels"]
        levels = Levels(*np.array(usual)) if usual else Levels.of(pixels, "none")
        return centres, [""] * len(crops), lambda some: levels(crops[some])


def _in_fields(options: PredictOptions) -> bool:
    return not (options.crops or options.tile)
