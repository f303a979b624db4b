"""Fields, montages or single crops to a class for each cell, shares by condition, and a report."""

from collections import defaultdict

import numpy as np
import pandas as pd

from mitoflow.assays.cell_cycle import figures
from mitoflow.assays.cell_cycle.calling import Called, Caller
from mitoflow.assays.cell_cycle.classifier import Classifier
from mitoflow.assays.cell_cycle.settings import CallSettings
from mitoflow.imaging import Array
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.stained import Stained, of_array, plan_stained
from mitoflow.inputs.workers import worker_count
from mitoflow.results.classes import CELL_COLUMNS, class_counts, class_measures
from mitoflow.results.prediction import LABELS, Outcome, Request, predicting
from mitoflow.tables import table_writer

COLUMNS = {"cell": "long", "x": "double", "y": "double", "class": "string", "probability": "double"}
OPTIONS = {"dna", "channel", "crops", "tile", "diameter", "pixel_size"}


def predict_array(model: Model, image: Array) -> pd.DataFrame:
    caller, one = (
        Caller(Classifier.load(model, Hardware()), PredictOptions(), CallSettings()),
        of_array(image, "array"),
    )
    whole = max(one.scene.shape) > caller.facts["side"]
    rows, _ = caller.in_field(one, caller.diameter([one])) if whole else caller.in_crops(one)
    return pd.DataFrame(rows, columns=list(COLUMNS))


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

        scales = caller.shared_scales(fields, prediction.run["control"]) if diameters else {}

        def work(one: Stained) -> Called:
            if not diameters:
                return caller.in_crops(one)
            return caller.in_field(one, diameters[one.name], scales.get(one.name))

        shown: dict[str, list[Array]] = {name: [] for name in classes}
        columns, each = (
            [*CELL_COLUMNS, *(f"p_{name}" for name in classes)],
            -(-figures.SHOWN // min(len(fields), 4)),
        )
        with (
            table_writer(prediction.folder / "cells.csv", columns) as add_cells,
            table_writer(prediction.folder / LABELS, CELL_COLUMNS[:-1]) as add_labels,
        ):
            for one, (rows, examples) in prediction.each(fields, work, workers):
                add_cells(rows)
                add_labels(row for row in rows if row["class"] in classes)
                source = one.sources[0][0]
                place = source.position * source.scene.times + source.time
                prediction.add(
                    one, class_counts((row["class"] for row in rows), classes), place=place
                )
                for name, crops in examples.items():
                    shown[name] += list(crops[: min(each, figures.SHOWN - len(shown[name]))])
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
