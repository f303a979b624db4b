"""Scores on balanced patches, and the threshold that gives the best events."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from mitoflow.assays.divisions.detector import Judge
from mitoflow.assays.divisions.events import strongest, tally
from mitoflow.assays.divisions.examples import CLIP, FRAME, LABELLED, TARGET, Examples, Y
from mitoflow.imaging import Array
from mitoflow.imaging.matching import Tally
from mitoflow.inference.runtime import in_batches
from mitoflow.training.scores import class_scores

LOGITS = np.linspace(-2, 6, 33)
THRESHOLDS = 1 / (1 + np.exp(-LOGITS))
PULL = 0.015  # F1 for each logit: a threshold leaves a half only for more than one event's luck
SMOOTHING = 2.5  # steps of the thresholds; a few dozen events give a ragged curve


def balanced(rows: Array) -> Array:
    """As many divisions as look-alikes: labelled ones, or failing those, other candidates."""
    labelled, target = rows[:, LABELLED] == 1, rows[:, TARGET]
    positives, negatives = (np.flatnonzero(labelled & (target == kind)) for kind in (1, 0))
    if len(negatives) < len(positives) / 2:
        negatives = np.flatnonzero(target == 0)
    random, size = np.random.default_rng(0), min(len(positives), len(negatives))
    return np.concatenate([random.choice(part, size, False) for part in (positives, negatives)])


def patch_scores(true: Array, scores: Array) -> dict[str, float]:
    """As in the paper, a patch takes the likelier class."""
    if not len(true):
        return {}
    classes = class_scores(true, scores >= 0.5, ["other", "division"])["classes"]
    return {
        "patches": len(true),
        "sensitivity": classes["division"]["recall"],
        "specificity": classes["other"]["recall"],
        "auc": float(roc_auc_score(true, scores)),
        "f_score": classes["division"]["f_score"],
    }


def validate(judge: Judge, examples: Examples) -> tuple[float, dict[str, float]]:
    """The threshold, and the scores at it."""
    rows, scores = examples.rows, in_batches(judge, examples.patches, 256)
    f1 = np.array([_events(examples, scores, threshold).f1 for threshold in THRESHOLDS])
    steps = np.arange(len(f1))
    weights = np.exp(-0.5 * ((steps[:, None] - steps) / SMOOTHING) ** 2)
    smooth = weights @ f1 / weights.sum(1)
    best = int((smooth - PULL * np.abs(LOGITS)).argmax())
    chosen = balanced(rows)
    patches = patch_scores(rows[chosen, TARGET] == 1, scores[chosen])
    scored = {"score": float(smooth[best]), "event_f1": float(f1[best])}
    return round(float(THRESHOLDS[best]), 4), scored | {
        f"patch_{k}": patches[k] for k in ("auc", "f_score") if patches
    }


def _events(examples: Examples, scores: Array, threshold: float) -> Tally:
    total = Tally()
    for number, (extent, divisions) in enumerate(examples.clips):
        in_clip = examples.candidates & (examples.rows[:, CLIP] == number)
        points = examples.rows[in_clip, FRAME : Y + 1]
        total += tally(
            divisions, points[strongest(points, scores[in_clip], threshold, extent)], extent
        )
    return total


def described(judge: Judge, validation: Examples) -> dict[str, Any]:
    """What a model of any method says of itself."""
    threshold, scores = validate(judge, validation)
    return {"threshold": threshold, "minutes": validation.minutes, "validation": scores}
