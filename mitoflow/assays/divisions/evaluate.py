"""Any method on the test frames: its candidates, balanced patches, and whole events."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.divisions.clips import Clip, read_clip
from mitoflow.assays.divisions.detector import Detector
from mitoflow.assays.divisions.events import ONE_DIVISION, SAME_TIME, matched, tally
from mitoflow.assays.divisions.examples import FRAME, LABELLED, TARGET, Y, clip_examples
from mitoflow.assays.divisions.labels import DIVISION
from mitoflow.assays.divisions.params import Params
from mitoflow.assays.divisions.scans import scan
from mitoflow.assays.divisions.scores import balanced, patch_scores
from mitoflow.imaging import Array
from mitoflow.imaging.matching import Tally
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware, in_batches
from mitoflow.reports import agreement
from mitoflow.results.workers import usable_cores
from mitoflow.training.comparison import Outcomes, outcomes_of

HEADLINE = ("events.f1",)


def outcomes(model: Model, manifest: pd.DataFrame, params: Params, labeller: Model) -> Outcomes:
    """A test set may be one stretch of one movie, so its groups are a few frames each."""
    detector, rows = Detector.load(model, Hardware(), params.scoring.least_score), []
    cases = (DIVISION, DIVISION), (DIVISION, ""), ("", DIVISION)
    for row in manifest.to_dict("records"):
        clip = read_clip(row)
        found = scan(clip.movie, clip.extent, detector, usable_cores()).events
        for points, case in zip(matched(clip.possible, found, clip.extent), cases, strict=True):
            blocks = points[:, 0].astype(int) // (ONE_DIVISION * clip.extent.step)
            rows += [(f"{row['item']}/{block}", *case) for block in blocks]
    return outcomes_of(rows)


def evaluate(model: Model, manifest: pd.DataFrame, params: Params, out: Path) -> dict[str, Any]:
    detector = Detector.load(model, Hardware(), params.scoring.least_score)
    metrics, counts, curves = {}, {}, {}
    for dataset, items in manifest.groupby("dataset"):
        events, recalled, judged = Tally(), np.zeros(3), []
        for row in items.to_dict("records"):
            clip = read_clip(row)
            found = scan(clip.movie, clip.extent, detector, usable_cores()).events
            events += (tallied := tally(clip.possible, found, clip.extent))
            counts[row["item"]] = tallied.true, tallied.found
            judged.append(_judged(clip, detector))
            recalled += _recalled(clip, judged[-1])
        rows = np.concatenate(judged)
        counted = rows[rows[:, -2] == 1]
        chosen, to_the_ends = counted[balanced(counted)], rows[balanced(rows)]
        metrics[dataset] = {
            "candidates": {
                "recall": recalled[0] / max(1, events.true),
                "a_frame": recalled[1] / recalled[2],
            },
            "patches": patch_scores(chosen[:, TARGET] == 1, chosen[:, -1]),
            "patches_to_the_ends": patch_scores(to_the_ends[:, TARGET] == 1, to_the_ends[:, -1]),
            "events": events.scores(),
        }
        if len(chosen):
            curves[dataset] = chosen[:, TARGET] == 1, chosen[:, -1]
    agreement.write_counts(out, counts)
    agreement.roc_curves(out / "roc.png", curves, "Balanced test patches")
    return metrics


def _judged(clip: Clip, detector: Detector) -> Array:
    """The clip's examples, with two more columns: outside the blind zone, and the score."""
    parts = [
        np.column_stack(
            [rows, clip.extent.holds(rows[:, FRAME:]), in_batches(detector.judge, patches)]
        )
        for rows, patches in clip_examples(clip, detector.viewer)
        if len(rows)
    ]
    return np.concatenate([np.zeros((0, 9)), *parts])


def _recalled(clip: Clip, rows: Array) -> tuple[int, int, int]:
    """Divisions that have a candidate close enough to match; candidates; frames."""
    candidates = rows[rows[:, LABELLED] == 0, FRAME : Y + 1]
    counted = clip.divisions[clip.extent.holds(clip.divisions)]
    reached = np.unique(clip.extent.near(counted, candidates, SAME_TIME)[:, 0])
    return len(reached), len(candidates), len(clip.extent.frames)
