"""Counts beside labels. Test fields are counted just as `mitoflow count` would count them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.counting.classes import ABNORMAL, SCORED
from mitoflow.assays.micronuclei.counting.field import count_field
from mitoflow.assays.micronuclei.counting.scales import diameters
from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.assays.micronuclei.labels.confusion import Confusion, confusion_of
from mitoflow.assays.micronuclei.labels.truth import Truth
from mitoflow.assays.nucleus_model import shipped_classifier
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.matching import Tally, overlaps
from mitoflow.inference.runtime import Hardware
from mitoflow.inputs.discovery import discover
from mitoflow.inputs.selection import Selection
from mitoflow.nuclei.cells import CellFinder
from mitoflow.nuclei.detection import Detector
from mitoflow.nuclei.thresholds import MICRONUCLEUS_IOU, NUCLEUS_IOU
from mitoflow.reports.figures import figure
from mitoflow.results.workers import in_parallel, usable_cores, worker_count
from mitoflow.tables import write_table


@dataclass(frozen=True)
class Comparison:
    item: str
    group: str
    dataset: str
    micronuclei_labelled: bool
    nuclei: Tally
    micronuclei: Tally
    micronucleated: Confusion  # that class against the labels, nucleus by nucleus
    abnormal: Confusion
    classes: Counter[str]


def compare(
    manifest: pd.DataFrame,
    truth_of: Callable[[dict[str, Any]], Truth],
    load_detector: Callable[[Hardware], Detector],
    scoring: CountSettings,
) -> list[Comparison]:
    rows = manifest.to_dict("records")
    if not rows:
        raise MitoflowError("no test field has the labels that this method is scored on")
    truths = [truth_of(row) for row in rows]
    fields = discover([truth.image for truth in truths], Selection()).sources
    workers = worker_count([truth.image.size for truth in truths], cores := usable_cores())
    hardware = Hardware(threads=max(1, cores // workers))
    finder = CellFinder(load_detector(hardware), shipped_classifier(hardware))
    runs = defaultdict(list)
    for row, field in zip(rows, fields, strict=True):  # dsb2018 is of many labs' images
        runs[row["item" if row["layout"] == "dsb2018" else "dataset"]].append(field)
    sizes = {
        name: size for run in runs.values() for name, size in diameters(run, finder, None).items()
    }

    def work(index: int) -> Comparison:
        row, truth, field = rows[index], truths[index], fields[index]
        try:
            count = count_field(field, finder, sizes[field.name], scoring)
            nuclei, micronuclei = count.nucleus_mask.dense(), count.micronucleus_mask.dense()
            classes, areas = count.nuclei["class"], count.nuclei["area"]
        except MitoflowError:  # a field that is refused has all its objects missed
            nuclei = micronuclei = np.zeros_like(truth.nuclei)
            classes, areas = np.empty(0, str), np.empty(0)
        small = np.append(True, areas < truth.smallest_nucleus)
        if truth.known is not None:
            nuclei, micronuclei = (_within(found, truth.known) for found in (nuclei, micronuclei))
            truth = replace(
                truth,
                nuclei=_within(truth.nuclei, truth.known),
                micronuclei=_within(truth.micronuclei, truth.known),
            )

        def confusion(names: Sequence[str]) -> Confusion:
            called = np.flatnonzero(np.isin(classes, names)) + 1
            return confusion_of(truth.nuclei, truth.abnormal, nuclei, called)

        return Comparison(
            row["item"],
            row["group"],
            row["dataset"],
            truth.micronuclei_labelled,
            overlaps(truth.nuclei, np.where(small[nuclei], 0, nuclei)).tally(NUCLEUS_IOU),
            overlaps(truth.micronuclei, micronuclei).tally(MICRONUCLEUS_IOU),
            confusion(["micronucleated"]),
            confusion(ABNORMAL),
            Counter(classes.tolist()),
        )

    return list(in_parallel(work, range(len(rows)), workers))


def _within(labels: Array, known: Array) -> Array:
    """Only the objects that lie mostly where the labels hold."""
    judged = np.bincount(labels.ravel(), known.ravel()) > np.bincount(labels.ravel()) / 2
    return np.where(judged[labels], labels, 0)


def as_outcomes(
    confusion: Confusion, positive: str, negative: str = ""
) -> Counter[tuple[str, str]]:
    cases = [(label, call) for label in (positive, negative) for call in (positive, negative)]
    return Counter(dict(zip(cases, astuple(confusion), strict=True)))


def by_dataset(compared: Sequence[Comparison]) -> dict[str, list[Comparison]]:
    datasets = defaultdict(list)
    for field in compared:
        datasets[field.dataset].append(field)
    return datasets


def shares(compared: Sequence[Comparison]) -> dict[str, float]:
    """The pooled share as the tables give it, and among the labelled nuclei off the border."""
    classes = sum((field.classes for field in compared), Counter[str]())
    labelled = sum((field.micronucleated for field in compared), Confusion())
    return {
        "share_counted": classes["micronucleated"] / max(1, sum(classes[name] for name in SCORED)),
        "share_labelled": (labelled.tp + labelled.fn) / max(1, labelled.nuclei),
    }


def write_counts(compared: Sequence[Comparison], out: Path) -> None:
    """The paper's Table 3: normal and abnormal nuclei, as labelled and as counted."""
    rows: list[dict[str, Any]] = [
        {
            "item": field.item,
            "labelled_normal": field.abnormal.fp + field.abnormal.tn,
            "labelled": field.abnormal.tp + field.abnormal.fn,
            "counted_normal": field.classes["normal"],
            "counted_irregular": field.classes["irregular"],
            "counted_micronucleated": field.classes["micronucleated"],
            "counted": sum(field.classes[name] for name in ABNORMAL),
        }
        for field in compared
        if field.micronuclei_labelled
    ]
    columns = list(rows[0]) if rows else ["item", "labelled", "counted"]
    write_table(out / "counts.csv", columns, rows)
    table = pd.DataFrame(rows, columns=columns)
    total = table.drop(columns="item").sum().to_dict() | {"item": "all"}
    write_table(out / "table3.csv", columns, [*rows, total])
    with figure(out / "counts.png", 4.2, 3.8) as drawn:
        axes = drawn.subplots()
        axes.axline((0, 0), slope=1, color="#bbb", linewidth=1)
        if rows:
            axes.plot(table["labelled"], table["counted"], "o", label="abnormal", fillstyle="none")
            axes.plot(
                table["labelled"], table["counted_micronucleated"], ".", label="micronucleated"
            )
            axes.legend()
        axes.set(
            xlabel="Labelled nuclei with a micronucleus", ylabel="Counted", title="Test fields"
        )
