"""A model on the test cells, beside logistic regression, with a page on what explains its calls."""

from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow.assays.cell_cycle import analysis, baseline, features, figures
from mitoflow.assays.cell_cycle.cells import by_item, gather
from mitoflow.assays.cell_cycle.classifier import Classifier, GradCam, centred
from mitoflow.assays.cell_cycle.params import Params
from mitoflow.assays.cell_cycle.settings import CutSettings
from mitoflow.errors import MitoflowError
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.reports import agreement
from mitoflow.reports.embedding import data_uri, jpeg_uri
from mitoflow.reports.screen import load_template
from mitoflow.results.workers import usable_cores
from mitoflow.storage import write_bytes
from mitoflow.tables import write_table
from mitoflow.training.comparison import Outcomes, outcomes_of
from mitoflow.training.scores import calibration_error, class_scores

HEADLINE = ("balanced_accuracy",)


def outcomes(model: Model, manifest: pd.DataFrame, params: Params, labeller: Model) -> Outcomes:
    description = model.description
    classifier = Classifier.load(model, Hardware(threads=usable_cores()))
    cutting = CutSettings(side=description["side"], standardise=description["standardise"])
    rows = []
    if set(description["classes"]) != set(labeller.description["classes"]):
        raise MitoflowError("the two models have different classes")
    for _, items in manifest.groupby("dataset"):
        for group, cells in zip(
            items["group"],
            by_item(items, description["channels"], cutting, classifier.brightness),
            strict=True,
        ):
            if len(cells.crops) and cells.crops.shape[-1] != description["side"]:
                raise MitoflowError(f"{model.origin} takes crops of {description['side']} px")
            labels = cells.numbered(labeller.description)
            called = classifier.probabilities(cells.crops).argmax(1)
            rows += [
                (group, labeller.description["classes"][label], description["classes"][call])
                for label, call in zip(labels, called, strict=True)
            ]
    return outcomes_of(rows)


def evaluate(model: Model, manifest: pd.DataFrame, params: Params, out: Path) -> dict[str, Any]:
    description = model.description
    classifier = Classifier.load(model, Hardware(threads=usable_cores()))
    classes, names = description["classes"], features.feature_names(description["channels"])
    cutting = CutSettings(side=description["side"], standardise=description["standardise"])
    metrics, counts, sections = dict[str, Any](), dict[str, tuple[int, int]](), []
    for dataset, items in manifest.groupby("dataset"):
        cells = gather(items, description["channels"], cutting, classifier.brightness)
        labels, probabilities = cells.numbered(description), classifier.probabilities(cells.crops)
        called, confidence = probabilities.argmax(1), probabilities.max(1)
        measured = features.measured(centred(cells.crops, description), description["thresholds"])
        logistic = {
            name: baseline.accuracy(fitted, measured, labels)
            for name, fitted in description["baselines"].items()
        }
        metrics[dataset] = class_scores(labels, called, classes) | {
            "calibration_error": calibration_error(labels, probabilities),
            "two_features": next(iter(logistic.values())),
            "all_features": logistic["all features"],
        }
        paths = [out / f"{dataset}_{name}.png" for name in ("confusion", "pairs", "structure")]
        counts |= agreement.confusion_matrix(paths[0], labels, called, classes, dataset)
        # The best pair; then, as in the paper, the first channel's mean against each area.
        pairs = [
            next(iter(description["baselines"].values()))["columns"],
            *([n, 1] for n in range(0, len(names), 3)),
        ]
        distinct = [pair for n, pair in enumerate(pairs) if pair not in pairs[:n]]
        analysis.draw_pairs(paths[1], measured, labels, confidence, distinct[:4], names, classes)
        analysis.draw_structure(paths[2], measured, labels, names, classes)
        tests = analysis.rank_tests(measured, labels, names, classes)
        write_table(out / f"{dataset}_tests.csv", list(tests[0]) if tests else [], tests)
        rows = [
            dict(zip(names, row, strict=True))
            | {"class": classes[n], "called": classes[c], "probability": p}
            for row, n, c, p in zip(measured, labels, called, confidence, strict=True)
        ]
        write_table(out / f"{dataset}_features.csv", list(rows[0]), rows)
        right = [
            cells.crops[(labels == n) & (called == n)][: figures.SHOWN] for n in range(len(classes))
        ]
        galleries = {
            name: [jpeg_uri(figures.gallery(GradCam.load(model), crops))]
            for name, crops in zip(classes, right, strict=True)
            if len(crops)
        }
        sections.append(
            (dataset, metrics[dataset], logistic, tests, list(map(data_uri, paths)), galleries)
        )
    agreement.write_counts(out, counts)
    histogram = description["marker"] and figures.marker_histogram(
        out / "marker.png", description["marker"]
    )
    page = load_template(__package__, "evaluation.html").render(
        description=description, sections=sections, histogram=histogram
    )
    write_bytes(out / "report.html", page.encode(errors="replace"))
    return metrics
