"""A model on single labelled crops, where time cannot help it."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import mitoflow
from mitoflow.assays.micronuclei.labels.layouts import items
from mitoflow.assays.micronuclei.labels.truth import read_truth
from mitoflow.assays.mitosis import crops, wide_crops
from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.layouts import sequences
from mitoflow.assays.mitosis.stages import AS_THREE, DEAD, SIX, THREE
from mitoflow.imaging import Array
from mitoflow.nuclei.cutouts import CROP_DIAMETERS, above_background
from mitoflow.nuclei.phenotypes import PHENOTYPES
from mitoflow.training.scores import class_scores

MISSED = "missed"
AS_PHENOTYPE = dict.fromkeys(SIX, "mitotic") | {SIX[0]: "interphase", DEAD: DEAD, MISSED: MISSED}


def called(classifier: Classifier, images: Iterable[Array], span: float) -> list[str]:
    """Each image is `span` diameters across."""
    cut = np.concatenate(
        [wide_crops.from_stack(image[None], len(image) / span) for image in images]
    )
    return [classifier.names[stage] for stage in classifier.of_frames(cut).argmax(1)]


def in_a_field(images: list[Array], model: Path) -> list[str]:
    """Laid side by side as a movie of two like frames, through segmentation and with no option."""
    order, side = np.random.default_rng(0).permutation(len(images)), len(images[0])
    across = int(np.ceil(len(images) ** 0.5))
    field = np.zeros((across * side,) * 2, np.float32)
    fade = np.clip(np.minimum(np.arange(side), np.arange(side)[::-1]) / (side / 8), 0, 1)
    corners = side * np.column_stack(np.divmod(order, across))
    for image, (top, left) in zip(images, corners, strict=True):
        field[top : top + side, left : left + side] = above_background(image) * np.outer(fade, fade)
    field += np.random.default_rng(1).normal(0, 0.01, field.shape)
    stages = mitoflow.predict("mitosis", np.stack([field] * 2), model=model)["stages"]
    stages = stages[stages["frame"] == 0]
    apart = np.linalg.norm(corners[:, None] + side / 2 - stages[["y", "x"]].to_numpy(), axis=2)
    calls = stages["stage"].to_numpy()[apart.argmin(1)]
    return np.where(apart.min(1) < side / 4, calls, MISSED).tolist()


def as_stacks(images: list[Array], model: Path) -> list[str]:
    stacks = [np.stack([image] * 2) for image in images]
    tables = mitoflow.predict("mitosis", stacks, model=model, crops=True)
    calls = tables["stages"].query("frame == 0").set_index("field")["stage"]
    return [calls.get(f"array_{number + 1}", MISSED) for number in range(len(images))]


def on_phenotypes(
    dataset: Path, classifier: Classifier, model: Path | None = None
) -> dict[str, Any]:
    """For each phenotype of the test crops, the frequency of each call; with a `model`, also
    through `predict`."""
    rows = [
        item | {"root": dataset.parent}
        for item in items(dataset)
        if item["split"] == "test" and item["phenotype"] in PHENOTYPES
    ]
    images, labels = [read_truth(row).image for row in rows], [row["phenotype"] for row in rows]
    ways = {"crops": called(classifier, images, CROP_DIAMETERS)}
    if model:
        ways |= {"in_a_field": in_a_field(images, model), "as_stacks": as_stacks(images, model)}
    return {"labelled": dict(Counter(labels))} | {
        way: pd.crosstab(
            np.array(labels), np.array([AS_PHENOTYPE[call] for call in calls]), normalize="index"
        ).to_dict("index")
        for way, calls in ways.items()
    }


def on_stages(dataset: Path, classifier: Classifier) -> dict[str, Any]:
    """`h2b-crops`, which are cut closely and contrast-equalised."""
    labelled = [sequence.load() for sequence in sequences(dataset)]
    calls = called(classifier, (crop.frames[0] for crop in labelled), crops.SPAN)
    labels, scores = [crop.stages[0] for crop in labelled], {}
    for name, names, renamed in (("six", SIX, {}), ("three", THREE, AS_THREE)):
        true, said = (
            np.array([(*names, DEAD).index(renamed.get(stage, stage)) for stage in stages])
            for stages in (labels, calls)
        )
        scores[name] = class_scores(true, said, (*names, DEAD))
    return scores
