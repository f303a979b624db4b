"""Images or tables to the records of their cells, with the cells most in doubt for the page."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.morphology.classifier import Classifier
from mitoflow.assays.morphology.features import FEATURES
from mitoflow.assays.morphology.layouts import METADATA
from mitoflow.assays.morphology.outlines import find_cells, read_grey, with_zoom
from mitoflow.assays.morphology.settings import CallSettings, Outlining
from mitoflow.assays.morphology.sources import MeasuredImage, sort_inputs
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.inference.models import Model
from mitoflow.inputs.discovery import Discovery, Input, Masks, discover
from mitoflow.inputs.mask_files import CELL_ENDINGS
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import Source
from mitoflow.inputs.units import make_unique
from mitoflow.reports import pictures
from mitoflow.reports.embedding import Album, jpeg_uri
from mitoflow.results.analysis import (
    EVERY_ASSAY,
    Analysed,
    Analyser,
    Entry,
    Hooks,
    Plan,
    Run,
    Tables,
)
from mitoflow.results.classes import SERVED_COLUMNS, CellTabulator, cell_table, class_colours
from mitoflow.results.given import given_mask
from mitoflow.results.records import Record, Row, column_of
from mitoflow.statistics.summary import Summary
from mitoflow.tables import parse_number

NOT_SCORED = "#999999"


class PhenotypeTabulator(CellTabulator):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.doubted, self.imputed = list[Row](), 0

    def add(self, entry: Entry, record: Record, objects: list[Row]) -> tuple[Row, Tables]:
        called = [cell for cell in objects if cell["original_class"] in self.classes]
        self.imputed += sum(cell["missing"] > 0 for cell in called)
        self.doubted = sorted(self.doubted + called, key=lambda cell: cell["probability"])
        del self.doubted[self.parameters["scoring"]["reviewed"] :]
        return super().add(entry, record, objects)

    def remarks(self, fields: pd.DataFrame) -> list[str]:
        imputed = f"{self.imputed:,} cell(s) lack a value, for which the training median stood in."
        return [*super().remarks(fields), *([imputed] if self.imputed else [])]

    def page(self, fields: pd.DataFrame, summary: Summary, album: Album) -> dict[str, Any]:
        return {"doubted": self.doubted}


class Predictor(Analyser[CallSettings]):
    tabulator, package, selection = PhenotypeTabulator, __package__, Selection("all")
    served_table, served_columns = "cells", SERVED_COLUMNS

    def load(self, model: Model) -> None:
        self.classifier = model.kept(Classifier.load, model)
        self.outlining = Outlining(**model.description["outlining"])

    @classmethod
    def options_used(cls, model: Model, options: PredictOptions) -> set[str]:
        used = EVERY_ASSAY | {"channel", "masks"}
        by_network = model.description["outlining"]["foreground"] == "network" and not options.masks
        return used if by_network else used - {"device"}

    @classmethod
    def discover(
        cls, inputs: Sequence[Input], masks: Masks | None, options: PredictOptions, model: Model
    ) -> Discovery:
        named, measured, failures = sort_inputs(inputs, model.description["features"])
        for name in ("channel", "masks", "planes", "device") if not named else ():
            if name in options.model_dump(exclude_defaults=True):
                raise MitoflowError(f"morphology has no use for --{name} on tables of cells")
        found = discover(named, options.applied_to(cls.selection), masks, CELL_ENDINGS)
        found.sources += measured
        found.failures[:0] = failures
        make_unique(found.sources)
        return found

    def metadata(self, sources: Sequence[Source]) -> dict[str, Any]:
        outlined, features = any(source.planes for source in sources), self.classifier.features
        return {
            "classes": list(self.classifier.classes),
            "columns": ["missing", *dict.fromkeys([*(FEATURES if outlined else ()), *features])],
            "features": list(features),
            "foreground": self.outlining.foreground if outlined else None,
        }

    def plans(self, sources: Sequence[Source], control: str | None) -> Mapping[str, Plan]:
        """A model may take a sheet's numbers for features, and then they shape the record."""
        outlined = [source for source in sources if source.planes and source.mask is None]
        zoom = with_zoom(self.outlining, outlined, self.options.channel, self.hardware.device).zoom
        from_sheet = set(self.classifier.features) - set(FEATURES)
        return {s.name: {"zoom": zoom, "sheet": s.design if from_sheet else {}} for s in sources}

    def analyse(self, source: Source, plan: Plan, hooks: Hooks) -> Analysed:
        if isinstance(source, MeasuredImage):
            cells = self._classified(
                source, source.centres, source.features, [""] * len(source.numbers)
            )
            return Analysed({"cells": cells | {"cell": source.numbers}})
        image = read_grey(source, self.options.channel)
        outlining = self.outlining.model_copy(update={"zoom": plan["zoom"]})
        mask = None if source.mask is None else given_mask(source, "cells")
        found = find_cells(image, mask, outlining, self.hardware.device)
        features = dict(zip(FEATURES, found.features.T, strict=True))
        for name in (name for name in self.classifier.features if name not in FEATURES):
            features[name] = np.full(len(found.centres), _from_sheet(source, name))
        cells = self._classified(source, found.centres, features, found.left_out)
        if hooks.keep_picture:
            cells["picture"] = self._drawn(image, found.mask, cells, hooks.keep_picture)
        return Analysed({"cells": cells})

    def _classified(
        self, source: Source, centres: Array, features: dict[str, Array], left_out: list[str]
    ) -> dict[str, list[Any]]:
        classifier = self.classifier
        values = np.column_stack([features[name] for name in classifier.features])
        reasons = np.where(np.isnan(values).all(1), "unmeasured", np.array(left_out, str))
        scored = reasons == ""
        classifier.check_units(values[scored], self.scoring.farthest, source.label)
        probabilities = np.full((len(values), len(classifier.classes)), np.nan)
        probabilities[scored] = classifier.probabilities(values[scored])
        cells = cell_table(centres, reasons.tolist(), probabilities, classifier.classes)
        measured = features | {"missing": np.isnan(values).sum(1)}
        return cells | {name: column_of(column) for name, column in measured.items()}

    def _drawn(
        self,
        image: Array,
        mask: Runs,
        cells: dict[str, list[Any]],
        keep: Callable[[str, bytes], None],
    ) -> list[str | None]:
        """Keeps the overlay. Returns a picture for each cell that may be among the most doubted."""
        black, white = np.percentile(image[::4, ::4], [0.1, 99.9]).tolist()
        white, colours = max(white, black + 1e-9), class_colours(self.classifier.classes)
        outlines = [colours.get(call, NOT_SCORED) for call in cells["class"]]
        keep("overlay", pictures.overlay(image, black, white, [(mask, outlines)]))
        scored = [index for index, call in enumerate(cells["class"]) if call in colours]
        thumbnails: list[str | None] = [None] * len(outlines)
        for index in sorted(scored, key=cells["probability"].__getitem__)[: self.scoring.reviewed]:
            side = max(48, 1.3 * cells["AreaShape_MaxFeretDiameter"][index])
            x, y = cells["x"][index], cells["y"][index]
            thumbnails[index] = jpeg_uri(pictures.thumbnail(image, black, white, x, y, side))
        return thumbnails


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
