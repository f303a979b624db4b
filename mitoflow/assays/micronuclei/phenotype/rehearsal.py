"""What a classifier is fine-tuned on: the lab's labels, and crops on which it must not change."""

from collections.abc import Mapping

import numpy as np

from mitoflow.assays.micronuclei.labels.layouts import UNREVIEWED
from mitoflow.assays.micronuclei.phenotype.crops import Crops
from mitoflow.assays.micronuclei.phenotype.figures import draw_figure
from mitoflow.imaging import Array
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.nuclei.phenotypes import PHENOTYPES, PhenotypeClassifier, most_probable
from mitoflow.training.fine_tuning import favour_lab

FIGURES = 2000
# For the lab's labels, its unreviewed nuclei and the rest: their part of a batch, and how far
# their rare kinds are favoured. Favoured fully in a lab's images, they are called too often there.
SHARES = 0.35, 0.35, 0.3
BALANCE = 0.5, 0.3, 1.0
CONFIDENT = 0.95  # an unreviewed nucleus under this may be one of the very errors to unlearn


def by_kind(kinds: Array, frequencies: Mapping[str, float]) -> Array:
    """Weights, (N,), under which each kind of crop is drawn as often as is asked."""
    names, rows, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    return (np.array([frequencies[name] for name in names]) / counts)[rows]


def with_rehearsal(
    crops: Crops, start: Model, frequencies: Mapping[str, float]
) -> tuple[Crops, Array, Array]:
    """The crops with drawn ones added, how often to draw each, and which are only replayed.

    A review is mostly of errors. Alone, those would teach that the model is always wrong in this
    lab, so the nuclei that nobody judged are replayed too.
    """
    drawn = [draw_figure(np.random.default_rng(seed)) for seed in range(FIGURES)]
    pixels = np.concatenate([crops.pixels, np.array(drawn, np.float16)])
    kinds = np.append(crops.kinds, [UNREVIEWED] * FIGURES).astype(object)
    lab, datasets = np.pad(crops.lab, (0, FIGURES)), np.append(crops.datasets, [""] * FIGURES)

    unlabelled = kinds == UNREVIEWED
    classifier = PhenotypeClassifier.load(start, Hardware())
    answers = Crops(pixels, kinds, datasets, lab)[unlabelled].probabilities(classifier)
    kinds[unlabelled] = most_probable(answers)
    kinds, labelled, anchors = kinds.astype(str), lab & ~unlabelled, lab & unlabelled
    anchors[unlabelled] &= answers.max(1) > CONFIDENT
    seen = np.isin(datasets, start.description["data"]["datasets"])
    replayed = unlabelled | (~lab & (seen | ~np.isin(kinds, PHENOTYPES)))

    probabilities = np.zeros(len(kinds))
    for rows, share, power in zip((labelled, anchors, ~lab), SHARES, BALANCE, strict=True):
        weights = by_kind(kinds[rows], frequencies) ** power
        if rows is labelled and rows.any():
            weights = favour_lab(weights, datasets[rows])
        probabilities[rows] = share * weights / weights.sum()
    return Crops(pixels, kinds, datasets, lab), probabilities, replayed
