"""Images or tables to a class for each cell, shares by condition, and the cells most in doubt."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.morphology.classifier import Classifier
from mitoflow.assays.morphology.features import FEATURES
from mitoflow.assays.morphology.layouts import METADATA
from mitoflow.assays.morphology.outlining import find_cells, read_grey, with_zoom
from mitoflow.assays.morphology.settings import CallSettings, Outlining
from mitoflow.assays.morphology.sources import Listed, sort_inputs
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.labels import Runs
from mitoflow.inference.models import Model
from mitoflow.inputs.mask_files import CELL_ENDINGS, given_masks
from mitoflow.inputs.stained import Stained, of_array, plan_stained
from mitoflow.inputs.units import make_unique
from mitoflow.inputs.workers import worker_count
from mitoflow.reports import pictures
from mitoflow.reports.figures import PALETTE
from mitoflow.results.classes import CELL_COLUMNS, class_counts, class_measures
from mitoflow.results.prediction import LABELS, Outcome, Request, predicting
from mitoflow.storage import write_bytes
from mitoflow.tables import parse_number, table_writer

COLUMNS = {"cell": "long", "x": "double", "y": "double", "class": "string", "probability": "double"}
OPTIONS = {"channel", "masks"}
NOT_SCORED = "#999999"
SHOWN_OVERLAYS = 12


@dataclass
class Called:
    rows: list[dict[str, Any]]
    image: Array | None = None
    mask: Runs | None = None
    thumbnails: dict[int, bytes] = field(default_factory=dict)
    overlay: bytes = b""


def call_image(
    classifier: Classifier,
    one: Stained,
    image: Array,
    mask: Path | None,
    outlining: Outlining,
    farthest: float,
) -> Called:
    found = find_cells(image, mask, outlining)
    features = dict(zip(FEATURES, found.features.T, strict=True))
    typed = {
        name.casefold().removeprefix(METADATA.casefold()): text for name, text in one.design.items()
    }
    for name in (name for name in classifier.features if name not in features):
        try:
            features[name] = np.full(
                len(found.centres), parse_number(typed[name.removeprefix(METADATA).casefold()])
            )
        except (KeyError, ValueError):
            raise MitoflowError(
                f"{one.label}: the model needs `{name}`, which is neither measured from images "
                "nor a column of numbers in a sample sheet"
            ) from None
    cells = Listed(
        one.name,
        Path(one.label),
        [str(n + 1) for n in range(len(found.centres))],
        found.centres,
        features,
    )
    return Called(call(classifier, cells, found.left_out, farthest), image, found.mask)


def call(
    classifier: Classifier, cells: Listed, left_out: list[str], farthest: float
) -> list[dict[str, Any]]:
    values = np.column_stack([cells.features[name] for name in classifier.features])
    reasons = np.where(np.isnan(values).all(1), "unmeasured", np.array(left_out, str))
    scored = reasons == ""
    classifier.check_units(values[scored], farthest, str(cells.path))
    chances = np.full((len(values), len(classifier.classes)), np.nan)
    chances[scored] = classifier.probabilities(values[scored]).round(4)
    called = np.where(
        scored, np.array(classifier.classes)[np.nan_to_num(chances).argmax(1)], reasons
    )
    columns = {
        "field": cells.name,
        "cell": cells.numbers,
        "class": called,
        "probability": chances.max(1),
    }
    columns |= dict(zip("xy", cells.centres.round(1).T, strict=True)) | {
        "missing": np.isnan(values).sum(1)
    }
    columns |= {f"p_{name}": own for name, own in zip(classifier.classes, chances.T, strict=True)}
    return pd.DataFrame(columns | cells.features).to_dict("records")


def predict_array(model: Model, image: Array) -> pd.DataFrame:
    one, outlining = of_array(image, "array"), Outlining(**model.description["outlining"])
    called = call_image(
        Classifier.load(model), one, read_grey(one, None), None, outlining, CallSettings().farthest
    )
    return pd.DataFrame(called.rows, columns=list(COLUMNS)).astype({"cell": int})


def predict(request: Request, model: Model) -> Outcome:
    options, settings = request.options, request.scoring
    assert isinstance(settings, CallSettings)
    outlining, classifier = Outlining(**model.description["outlining"]), Classifier.load(model)
    classes = list(classifier.classes)
    colours = {name: PALETTE[n % len(PALETTE)] for n, name in enumerate(classes)}
    named, listed, failures = sort_inputs(request.inputs, classifier.features)
    masks = given_masks(options.masks, named, CELL_ENDINGS) if options.masks else None
    images, unreadable = plan_stained(named, options.planes, masks.paths if masks else ())
    units: list[Stained | Listed] = [*images, *listed]
    make_unique(units)
    outlining = with_zoom(outlining, [] if masks else images, options.channel)

    def work(one: Stained | Listed) -> Called:
        if isinstance(one, Listed):
            return Called(call(classifier, one, [""] * len(one.numbers), settings.farthest))
        if masks and not masks.of(one):
            raise MitoflowError(f"{one.label}: {options.masks} has no mask for it")
        image = read_grey(one, options.channel)
        called = call_image(
            classifier, one, image, masks.of(one) if masks else None, outlining, settings.farthest
        )
        return _with_pictures(called, colours, settings.reviewed)

    with predicting(
        request, model.identity(), units, failures + unreadable, ["cells.csv", LABELS]
    ) as prediction:
        features = dict.fromkeys([*(FEATURES if images else ()), *classifier.features])
        columns = [*CELL_COLUMNS, *(f"p_{name}" for name in classes), "missing", *features]
        workers = worker_count(
            [one.scene.shape[0] * one.scene.shape[1] for one in images], request.cores
        )
        doubted, overlays, imputed = list[dict[str, Any]](), list[tuple[str, str]](), 0
        with (
            table_writer(prediction.folder / "cells.csv", columns) as add_cells,
            table_writer(prediction.folder / LABELS, CELL_COLUMNS[:-1]) as add_labels,
        ):
            for one, called in prediction.each(units, work, workers):
                scored: list[dict[str, Any]] = [
                    row | {"picture": called.thumbnails.get(n)}
                    for n, row in enumerate(called.rows)
                    if row["class"] in classes
                ]
                add_cells(called.rows)
                add_labels(scored)
                prediction.add(one, class_counts((row["class"] for row in called.rows), classes))
                doubted = sorted(doubted + scored, key=lambda row: row["probability"])[
                    : settings.reviewed
                ]
                imputed += sum(row["missing"] > 0 for row in scored)
                if called.overlay:
                    write_bytes(prediction.folder / f"overlays/{one.stem}.jpg", called.overlay)
                    if len(overlays) < SHOWN_OVERLAYS:
                        overlays.append((one.name, prediction.album.source(called.overlay)))
        table, summary = prediction.summarise(class_measures(classes))
        remarks = [
            f"{table['cells'].sum():,} cells; {table['not_scored'].sum():,} more were not scored."
        ]
        remarks += [
            f"{imputed:,} cell(s) lack a value, for which the training median stood in."
        ] * bool(imputed)
        for row in doubted:
            row["picture"] = row["picture"] and prediction.album.source(row["picture"])
        context = {
            "facts": model.description,
            "doubted": doubted,
            "overlays": overlays,
            "colours": colours,
        }
        return prediction.report(summary, __package__, remarks, **context)


def _with_pictures(called: Called, colours: dict[str, str], reviewed: int) -> Called:
    assert called.image is not None and called.mask is not None
    black, white = np.percentile(called.image[::4, ::4], [0.1, 99.9]).tolist()
    white = max(white, black + 1e-9)
    outlines = [colours.get(row["class"], NOT_SCORED) for row in called.rows]
    overlay = pictures.overlay(called.image, black, white, [(called.mask, outlines)])
    scored = [n for n, row in enumerate(called.rows) if row["class"] in colours]
    thumbnails = {}
    for number in sorted(scored, key=lambda n: called.rows[n]["probability"])[:reviewed]:
        row = called.rows[number]
        side = max(48, 1.3 * row["AreaShape_MaxFeretDiameter"])
        thumbnails[number] = pictures.thumbnail(
            called.image, black, white, row["x"], row["y"], side
        )
    return Called(called.rows, None, None, thumbnails, overlay)
