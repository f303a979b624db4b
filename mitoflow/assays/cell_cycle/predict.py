"""Fields, montages or single crops to the records of their cells."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mitoflow.assays.cell_cycle.classifier import Classifier, GradCam
from mitoflow.assays.cell_cycle.crops import Levels
from mitoflow.assays.cell_cycle.cutting import Cut, Cutter
from mitoflow.assays.cell_cycle.gain import FEWEST_CELLS, MOST_CELLS
from mitoflow.assays.cell_cycle.settings import CallSettings
from mitoflow.assays.cell_cycle.tables import PhaseTabulator
from mitoflow.assays.nucleus_model import nucleus_segmenter, shipped_classifier
from mitoflow.imaging import Array
from mitoflow.imaging.scene import naming
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.overlaps import as_border, with_overlaps
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.nuclei.diameter import find_diameter
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.reports.evidence import pack
from mitoflow.reports.views import Plane, keep_view
from mitoflow.reports.wording import group_of
from mitoflow.results.acquisitions import diameters, readable
from mitoflow.results.analysis import EVERY_ASSAY, Analysed, Analyser, Hooks, Plan
from mitoflow.results.classes import SERVED_COLUMNS, cell_table
from mitoflow.results.records import Record
from mitoflow.statistics.design import Control, is_control

CELLS_AT_ONCE = 256
REFERENCE_FIELDS = 9
PLATE = ("replicate", "plate")
CULTURE = (*PLATE, "arm", "time", "condition", "dose")


class Predictor(Analyser[CallSettings]):
    tabulator, package, selection = PhaseTabulator, __package__, Selection("all")
    served_table, served_columns = "cells", SERVED_COLUMNS

    def load(self, model: Model) -> None:
        self.description, self.in_fields = model.description, _in_fields(self.options)
        self.classifier = model.kept(Classifier.load, model, self.hardware)
        self.grad_cam = model.kept(GradCam.load, model)
        self.cutter = Cutter(self.description, self.options)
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
        shown = ("classes", "channels", "side", "marker", "baselines", "validation", "calibration")
        return {name: self.description.get(name) for name in shown}

    def plans(self, sources: Sequence[Source], control: Control) -> Mapping[str, Plan]:
        def measure(members: Sequence[Source]) -> float | None:
            some = members[:: max(1, len(members) // 20)]
            images = readable(some, lambda source: source.read([self.cutter.dna(source)])[0])
            return find_diameter(images, self.segmenter)

        plans: dict[str, Plan] = {source.name: {} for source in sources}
        if self.in_fields:
            # Of all fields, as it was measured for the cells that the model was trained on.
            sizes = diameters(sources, measure, None, self.options.diameter, WORKING_DIAMETER)
            scales = self._shared_scales(sources, control)
            plans = {name: {"diameter": sizes[name], "scale": scales.get(name)} for name in plans}
            plans = with_overlaps(plans, sources)
        cultures = [members for members in _grouped(sources, CULTURE) if len(members) > 1]
        if self.classifier.brightness and cultures and self._sparse(sources, plans):
            for members in cultures:
                pooled = self._pooled_levels(members, plans)
                plans |= {source.name: plans[source.name] | pooled for source in members}
        return plans

    def _shared_scales(self, sources: Sequence[Source], control: Control) -> dict[str, Any]:
        """Where conditions are compared, each plate's stains start from its controls' scale.

        An arrest in G2 brightens a field, and the field's own scale would hide half of it.
        """
        groups = {group_of(source.design) for source in sources}
        if self.description["standardise"] != "foreground" or len(groups) < 2:
            return {}
        scales = dict[str, Any]()
        for members in _grouped(sources, PLATE):
            usual = [field for field in members if is_control(field.design, control)] or members
            images = readable(
                _some(usual, REFERENCE_FIELDS), lambda field: field.read(self.cutter.inputs(field))
            )
            if found := [Levels.of(pixels, "foreground").scale for pixels in images]:
                scales |= dict.fromkeys(
                    (field.name for field in members), np.median(found, 0).tolist()
                )
        return scales

    def _sparse(self, sources: Sequence[Source], plans: Mapping[str, Plan]) -> bool:
        """Whether a source has too few cells to show its gain by itself."""
        if self.in_fields and self.description["standardise"] == "field":
            return False
        cuts = readable(_some(sources, 2), lambda source: self._cut(source, plans[source.name]))
        return any(len(cut.scored) < 2 * FEWEST_CELLS for cut in cuts)

    def _pooled_levels(self, members: Sequence[Source], plans: Mapping[str, Plan]) -> Plan:
        """One gain for a culture, from the cells of several of its sources."""
        some = _some(members, MOST_CELLS if self.options.crops else REFERENCE_FIELDS)
        cuts = readable(some, lambda source: self._cut(source, plans[source.name]))
        samples = [(self._start(cut, plans[members[0].name]), cut.sample()) for cut in cuts]
        if not samples:
            return {}
        scale = np.median([levels.scale for levels, _ in samples], 0)
        crops = np.concatenate([Levels(levels.offset, scale)(crops) for levels, crops in samples])
        found = self._matched(Levels(0 * scale, np.ones(len(scale))), crops)
        return {"pooled": [(found.offset * scale).tolist(), (found.scale * scale).tolist()]}

    def analyse(self, source: Source, plan: Plan, hooks: Hooks) -> Analysed:
        cut, classes = self._cut(source, plan), self.description["classes"]
        if pooled := plan.get("pooled"):
            levels = Levels(cut.levels.offset + pooled[0], np.array(pooled[1]))
        else:
            levels = self._matched(self._start(cut, plan), cut.sample())
        probabilities, maps = np.full((len(cut.centres), len(classes)), np.nan), []
        for some in np.split(cut.scored, range(CELLS_AT_ONCE, len(cut.scored), CELLS_AT_ONCE)):
            crops = levels(cut.crops(some))
            probabilities[some] = self.classifier.probabilities(crops)
            if hooks.keep_picture and len(some):
                maps.append(self.grad_cam.coarse(crops))
        reasons = as_border(cut.reasons, cut.centres, source.scene.shape, plan.get("overlaps", []))
        record: Record = {"cells": cell_table(cut.centres, reasons, probabilities, classes)}
        channels, dna = self.description["channels"], self.description["dna"]
        if self.classifier.brightness and dna in channels:
            record["dna_scale"] = float(levels.scale[channels.index(dna)])
        if hooks.keep_picture:
            record |= self._for_the_page(source, cut, maps, hooks.keep_picture)
        return Analysed(record | {"side": cut.side})

    def _cut(self, source: Source, plan: Plan) -> Cut:
        with naming(source.label):
            if not self.in_fields:
                return self.cutter.tiles(source)
            return self.cutter.field(source, plan["diameter"], self.segmenter, self.phenotypes)

    @staticmethod
    def _start(cut: Cut, plan: Plan) -> Levels:
        shared = plan.get("scale")
        return Levels(cut.levels.offset, np.array(shared)) if shared else cut.levels

    def _matched(self, levels: Levels, crops: Array) -> Levels:
        if not (brightness := self.classifier.brightness):
            return levels
        if self.in_fields:
            return brightness.of_field(levels, crops, self.description["standardise"])
        return brightness.matched(levels, crops)

    def _for_the_page(
        self, source: Source, cut: Cut, maps: list[Array], keep: Callable[[str, bytes], None]
    ) -> Record:
        brightness, planes = self.classifier.brightness, []
        for number, place in enumerate(self.cutter.inputs(source)):
            name = self.description["channels"][number]
            linear = not brightness or bool(brightness.transmitted[number])
            planes.append(Plane.of(cut.pixels[number], name, channel=place, linear=linear))
        view = keep_view(keep, planes, cut.side, source.pixel_size, outlines=cut.outlines)
        if not maps:
            return {"view": view}
        heat = np.zeros((len(cut.centres), *maps[0].shape[1:]), np.uint8)
        heat[cut.scored] = np.concatenate(maps)
        return {"view": view, "heat": pack(heat)}


def _in_fields(options: PredictOptions) -> bool:
    return not (options.crops or options.tile)


def _grouped(sources: Iterable[Source], keys: Sequence[str]) -> list[list[Source]]:
    groups = defaultdict(list)
    for source in sources:
        groups[source.scene.dtype, *map(source.design.get, keys)].append(source)
    return list(groups.values())


def _some(sources: Sequence[Source], most: int) -> Sequence[Source]:
    return sources[:: -(-len(sources) // most)]
