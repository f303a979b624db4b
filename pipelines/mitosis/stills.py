"""A model on single labelled crops, where time cannot help it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.labels.layouts import items
from mitoflow.assays.micronuclei.labels.truth import read_truth
from mitoflow.assays.mitosis import crops, wide_crops
from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.layouts import sequences
from mitoflow.assays.mitosis.stages import AS_THREE, DEAD, SIX, THREE
from mitoflow.imaging import Array
from mitoflow.nuclei.cutouts import CROP_DIAMETERS
from mitoflow.nuclei.phenotypes import PHENOTYPES
from mitoflow.training.scores import class_scores

AS_PHENOTYPE = dict.fromkeys(SIX, "mitotic") | {SIX[0]: "interphase", DEAD: "dead"}


def called(classifier: Classifier, images: Iterable[Array], span: float) -> list[str]:
    """Each image is `span` diameters across."""
    cut = np.concatenate(
        [wide_crops.from_stack(image[None], len(image) / span) for image in images]
    )
    return [classifier.names[stage] for stage in classifier.of_frames(cut).argmax(1)]


def on_phenotypes(dataset: Path, classifier: Classifier) -> dict[str, Any]:
    """For each phenotype of the test crops, the frequency of each call."""
    rows = [
        item | {"root": dataset.parent}
        for item in items(dataset)
        if item["split"] == "test" and item["phenotype"] in PHENOTYPES
    ]
    calls = called(classifier, (read_truth(row).image for row in rows), CROP_DIAMETERS)
    labels = np.array([row["phenotype"] for row in rows])
    counts = pd.crosstab(labels, np.array([AS_PHENOTYPE[call] for call in calls]))
    return {
        label: {"crops": int(row.sum())} | (row / row.sum()).to_dict()
        for label, row in counts.iterrows()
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
