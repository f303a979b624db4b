"""A trained model of any method, ready to judge candidates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mitoflow.assays.divisions.windows import Surroundings, Viewer, Window
from mitoflow.imaging import Array
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware, in_batches

Judge = Callable[[Array], Array]  # from patches to the probability that each is a division


@dataclass(frozen=True)
class Detector:
    viewer: Viewer
    judge: Judge
    threshold: float
    minutes: float | None  # between the frames that it was trained on, if known

    @classmethod
    def load(cls, model: Model, hardware: Hardware, threshold: float | None = None) -> "Detector":
        viewer, load_judge = _of_method(model.method)
        described = model.description
        judge = load_judge(model.folder, described["settings"], hardware)
        return cls(viewer, judge, threshold or described["threshold"], described["minutes"])

    def scores(self, around: Surroundings, places: Array, step: int) -> Array:
        """In a movie of close frames, the better of the views at their own pace and at `step`."""
        scores = np.zeros(len(places))
        for apart in {1, step} if len(places) else ():
            judged = in_batches(partial(self._judged, around.window(apart)), places, 24)
            scores = np.maximum(scores, judged)
        return scores

    def _judged(self, window: Window, places: Array) -> Array:
        return self.judge(self.viewer.patches(window, places))


def _of_method(name: str) -> tuple[Viewer, Callable[[Path, Mapping[str, Any], Hardware], Judge]]:
    if name == "sequence":
        from mitoflow.assays.divisions.sequence import detector as sequence

        return sequence.VIEWER, sequence.load_judge
    from mitoflow.assays.divisions.lenet import detector as lenet
    from mitoflow.assays.divisions.published.candidates import VIEWER
    from mitoflow.assays.divisions.svm import detector as svm

    return VIEWER, lenet.load_judge if name == "lenet" else svm.load_judge
