"""The default against the paper's time-encoded ResNet18, and `predict` on raw movies."""

import os
import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.timing import predict, row, sealed
from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.examples import Examples
from mitoflow.assays.mitosis.settings import GraphSettings, StageSettings, TimeEncodedSettings
from mitoflow.assays.mitosis.train import StageTask
from mitoflow.batch.workers import usable_cores
from mitoflow.datasets.catalogue import CATALOGUE, fetch
from mitoflow.learning.loop import fit
from mitoflow.learning.models import Model
from mitoflow.learning.runtime import Hardware


def networks(
    work: Path, name: str, settings: StageSettings, frames: int
) -> tuple[Model, float, float]:
    """Frames a second in training, then in prediction, on noise: the worst case for the default."""
    crops = np.random.default_rng(0).integers(0, 255, (120, 64, 64), dtype=np.uint8)
    lengths = np.array([6])
    examples = Examples(crops, crops > 128, np.arange(120) % 6, np.array([60, 60]), 6, True)
    few = Examples(crops[:6], crops[:6] > 128, np.arange(6), lengths, 6, True)
    task, stamps = StageTask(examples, few, settings, 18), []
    task.validate = lambda network: {}
    for last in fit(task, settings):  # noqa: B007
        stamps.append(time.perf_counter())
    training = frames * settings.steps / 2 / (stamps[1] - stamps[0])
    with torch.no_grad():
        model = sealed(work / name, "mitosis", settings.NETWORK, task, last.network)
    classifier = Classifier.load(model, Hardware(threads=usable_cores()))
    start = time.perf_counter()
    classifier.probabilities(np.split(crops, 4))
    return model, training, len(crops) / (time.perf_counter() - start)


def run(work: Path, peer: str | None) -> None:
    paper = TimeEncodedSettings(
        preset="paper", pretrained=None, batch=2, window=8, steps=4, reports=2
    )
    _, *published = networks(work, "paper", paper, 16)
    model, *ours = networks(work, "graph", GraphSettings(steps=60, reports=2), 32)
    for task, theirs, own in zip(("training", "prediction"), published, ours, strict=True):
        row(f"1,000 frames of {task}, `time_encoded` as published", 1000 / theirs)
        row(f"1,000 frames of {task}, `graph`", 1000 / own, None, f"{own / theirs:.0f} times that")

    studied = Path(__file__).parents[1] / "pipelines/mitosis/model"
    folder = studied if studied.is_dir() else model.folder
    fetch(CATALOGUE["h2b-movie"], work / "h2b")
    sources = sorted((work / "h2b/images").rglob("*.tif"))
    there_and_back = sources + sources[-2:0:-1]
    for length in (10, 100, 400):
        (movie := work / f"frames{length}").mkdir()
        for number in range(length):
            os.link(there_and_back[number % len(there_and_back)], movie / f"{number}.tif")
        seconds, memory = predict("mitosis", movie, "--model", folder)
        row(f"a raw movie of {length} frames", seconds, memory, f"{length / seconds:.1f} frames/s")
