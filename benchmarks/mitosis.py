"""The default against the paper's time-encoded ResNet18."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from benchmarks.timing import Timing, row, sealed
from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.examples import Examples
from mitoflow.assays.mitosis.graph.train import GraphTask
from mitoflow.assays.mitosis.settings import GraphSettings, StageSettings, TimeEncodedSettings
from mitoflow.assays.mitosis.train import StageTask
from mitoflow.inference.runtime import Hardware
from mitoflow.results.workers import usable_cores
from mitoflow.training.loop import fit

if TYPE_CHECKING:
    from benchmarks.run import Bench


def networks(work: Path, name: str, settings: StageSettings, frames: int) -> tuple[float, float]:
    """Frames a second in training, then in prediction, on noise: the worst case for the default."""
    crops = np.random.default_rng(0).integers(0, 255, (120, 64, 64), dtype=np.uint8)
    lengths, classes = np.array([6]), 7 if settings.NETWORK == "graph" else 6
    examples = Examples(crops, crops > 128, np.arange(120) % 6, np.array([60, 60]), classes, True)
    few = Examples(crops[:6], crops[:6] > 128, np.arange(6), lengths, classes, True)
    kind: Any = GraphTask if settings.NETWORK == "graph" else StageTask
    task, stamps = kind(examples, few, settings, 18), []
    task.validate = lambda network: {}
    for last in fit(task, settings):  # noqa: B007
        stamps.append(time.perf_counter())
    training = frames * settings.steps / 2 / (stamps[1] - stamps[0])
    with torch.no_grad():
        model = sealed(work / name, "mitosis", settings.NETWORK, task, last.network)
    classifier = Classifier.load(model, Hardware(threads=usable_cores()))
    start = time.perf_counter()
    classifier.probabilities(np.split(crops, 4))
    return training, len(crops) / (time.perf_counter() - start)


def run(bench: "Bench") -> None:
    work = bench.work
    paper = TimeEncodedSettings(
        preset="paper", pretrained=None, batch=2, window=8, steps=4, reports=2
    )
    published = networks(work, "paper", paper, 16)
    ours = networks(work, "graph", GraphSettings(steps=60, reports=2), 32)
    for task, theirs, ours_rate in zip(("training", "prediction"), published, ours, strict=True):
        name = f"1,000 frames of {task}, `graph`"
        row(name, Timing(1000 / ours_rate), "`time_encoded` as published", Timing(1000 / theirs))
