"""Fields, montages or single crops to a class for each cell, shares by condition, and a report."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.cell_cycle import figures
from mitoflow.assays.cell_cycle.classifier import Classifier
from mitoflow.assays.cell_cycle.cutting import Levels, crops_at, left_out, tiles
from mitoflow.assays.cell_cycle.settings import CallSettings
from mitoflow.assays.nucleus_model import nucleus_segmenter
from mitoflow.batch import channels
from mitoflow.batch.classes import CELL_COLUMNS, class_counts, class_measures
from mitoflow.batch.options import PredictOptions
from mitoflow.batch.prediction import LABELS, Outcome, Request, predicting
from mitoflow.batch.stained import Stained, of_array, plan_stained
from mitoflow.batch.workers import worker_count
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.scene import Channel, naming
from mitoflow.learning.models import Model
from mitoflow.learning.runtime import Hardware
from mitoflow.nuclei.locating import locate
from mitoflow.nuclei.maps import WORKING_DIAMETER
from mitoflow.nuclei.segmenter import Segmenter
from mitoflow.nuclei.sizing import find_diameter
from mitoflow.tables import table_writer

COLUMNS = {"cell": "long", "x": "double", "y": "double", "class": "string", "probability": "double"}
OPTIONS = {"dna", "channel", "crops", "tile", "diameter", "pixel_size"}
SAME_SCALE = 0.03
CELLS_AT_ONCE = 256


@dataclass(frozen=True)
class Caller:
    classifier: Classifier
    options: PredictOptions
    settings: CallSettings

    @property
    def facts(self) -> Mapping[str, Any]:
        return self.classifier.facts

    @cached_property
    def segmenter(self) -> Segmenter:
        return nucleus_segmenter(Hardware(self.options.device))

    def inputs(self, one: Stained) -> list[int]:
        """The model's channels among an image's: as the user says, by name, or else by place."""
        wanted, every = self.facts["channels"], self.facts["all_channels"]
        if self.options.channel:
            given = str(self.options.channel).split(",")
            if len(given) != len(wanted):
                raise MitoflowError(
                    f"--channel must name one channel for each of {', '.join(wanted)}"
                )
            return [channels.choose(one.channels, name, "--channel") for name in given]
        names = [name.casefold() for name in one.names]
        unnamed = not any(channel.name for channel in one.channels)
        if unnamed and len(names) in (len(every), len(wanted)):
            return [(every if len(names) == len(every) else wanted).index(name) for name in wanted]
        if missing := [name for name in wanted if name.casefold() not in names]:
            raise MitoflowError(
                f"the model needs the channel {missing[0]}, and there is only "
                f"{', '.join(one.names)}; --channel can say which is which"
            )
        return [names.index(name.casefold()) for name in wanted]

    def dna(self, one: Stained) -> int:
        if self.options.dna:
            return channels.choose(one.channels, str(self.options.dna), "--dna")
        if self.facts["dna"] in self.facts["channels"]:
            return self.inputs(one)[self.facts["channels"].index(self.facts["dna"])]
        return channels.choose_dna([Channel(name) for name in one.names], "")

    def diameter(self, fields: Sequence[Stained]) -> float:
        def images() -> Iterator[Array]:
            for one in fields[:: max(1, len(fields) // 20)]:
                with suppress(MitoflowError):  # it is reported when its own turn comes
                    yield one.read([self.dna(one)])[0]

        return self.options.diameter or find_diameter(images(), self.segmenter) or WORKING_DIAMETER

    def cells(
        self, one: Stained, diameter: float | None
    ) -> tuple[list[dict[str, Any]], dict[str, Array]]:
        """Without a diameter it is a crop or a montage. Also gives a few crops of each class."""
        side, classes = self.facts["side"], self.facts["classes"]
        with naming(one.label):
            pixels = one.read(self.inputs(one))
            if diameter:
                found = locate(one.read([self.dna(one)])[0], diameter, self.segmenter)
                centres, reasons = (
                    found.centres,
                    left_out(found, self.settings.condensed_brightness),
                )
                levels, size = (
                    Levels.of(pixels, self.facts["standardise"]),
                    self.options.pixel_size or one.scene.pixel_size,
                )
                zoom = size / self.facts["pixel_size"] if size and self.facts["pixel_size"] else 1.0
                zoom = 1.0 if abs(zoom - 1) < SAME_SCALE else zoom
            else:
                if (self.options.tile or max(pixels.shape[1:])) != side or not (
                    self.options.tile or min(pixels.shape[1:]) == side
                ):
                    raise MitoflowError(
                        f"the model takes crops of {side} x {side} px, and no other size"
                    )
                cut, centres = tiles(pixels, side, one.label)
                if not len(cut):
                    raise MitoflowError("the image is blank")
                # A crop has no field to be standardised by, so it gets that of the training fields.
                usual, reasons = self.facts["levels"], [""] * len(cut)
                levels = Levels(*np.array(usual)) if usual else Levels.of(pixels, "none")

        rows: list[dict[str, Any]] = [
            {"field": one.name, "cell": n, "x": x, "y": y, "class": why, "probability": np.nan}
            for n, ((x, y), why) in enumerate(
                zip(centres.round(1).tolist(), reasons, strict=True), 1
            )
        ]
        scored, shown = np.flatnonzero(np.array(reasons, str) == ""), dict[str, Array]()
        for first in range(0, len(scored), CELLS_AT_ONCE):
            some = scored[first : first + CELLS_AT_ONCE]
            crops = levels(crops_at(pixels, centres[some], side, zoom) if diameter else cut[some])
            chances = self.classifier.probabilities(crops)
            for index, own in zip(some, chances.round(4).tolist(), strict=True):
                rows[index] |= {"class": classes[np.argmax(own)], "probability": max(own)}
                rows[index] |= {
                    f"p_{name}": chance for name, chance in zip(classes, own, strict=True)
                }
            for number in set(chances.argmax(1).tolist()):
                shown.setdefault(
                    classes[number], crops[chances.argmax(1) == number][: figures.SHOWN]
                )
        return rows, shown


def predict_array(model: Model, image: Array) -> pd.DataFrame:
    caller, one = (
        Caller(Classifier.load(model, Hardware()), PredictOptions(), CallSettings()),
        of_array(image, "array"),
    )
    whole = max(one.scene.shape) > caller.facts["side"]
    return pd.DataFrame(
        caller.cells(one, caller.diameter([one]) if whole else None)[0], columns=list(COLUMNS)
    )


def predict(request: Request, model: Model) -> Outcome:
    options, facts = request.options, model.description
    assert isinstance(request.scoring, CallSettings)
    fields, failures = plan_stained(request.inputs, options.planes)
    with predicting(
        request, model.identity(), fields, failures, ["cells.csv", LABELS]
    ) as prediction:
        workers = worker_count(
            [one.scene.shape[0] * one.scene.shape[1] for one in fields], request.cores
        )
        hardware = Hardware(options.device, max(1, request.cores // workers))
        caller, classes = (
            Caller(Classifier.load(model, hardware), options, request.scoring),
            facts["classes"],
        )
        alike, diameters = defaultdict(list), dict[str, float]()
        for one in fields if not (options.crops or options.tile) else ():
            alike[one.scene.shape, f"{one.scene.pixel_size or 0:.3g}"].append(one)
        for members in alike.values():
            diameters |= dict.fromkeys((one.name for one in members), caller.diameter(members))

        shown: dict[str, list[Array]] = {name: [] for name in classes}
        columns, each = (
            [*CELL_COLUMNS, *(f"p_{name}" for name in classes)],
            -(-figures.SHOWN // min(len(fields), 4)),
        )
        with (
            table_writer(prediction.folder / "cells.csv", columns) as add_cells,
            table_writer(prediction.folder / LABELS, CELL_COLUMNS[:-1]) as add_labels,
        ):
            outcomes = prediction.each(
                fields, lambda one: caller.cells(one, diameters.get(one.name)), workers
            )
            for one, (rows, examples) in outcomes:
                add_cells(rows)
                add_labels(row for row in rows if row["class"] in classes)
                source = one.sources[0][0]
                place = source.position * source.scene.times + source.time
                prediction.add(
                    one, class_counts((row["class"] for row in rows), classes), place=place
                )
                for name, crops in examples.items():
                    shown[name] += list(crops[: min(each, figures.SHOWN - len(shown[name]))])
                request.progress(len(prediction.rows), len(fields))
        table, summary = prediction.summarise(class_measures(classes))
        histogram = facts["marker"] and figures.marker_histogram(
            prediction.folder / "figures/marker_threshold.png", facts["marker"]
        )
        pictures = {
            name: prediction.album.source(figures.gallery(model, np.array(own)))
            for name, own in shown.items()
            if own
        }
        remark = "{:,} cells; {:,} more were at the border or condensed."
        return prediction.report(
            summary,
            __package__,
            [remark.format(*table[["cells", "not_scored"]].sum())],
            facts=facts,
            pictures=pictures,
            histogram=histogram,
        )
