"""A trained model of any method, ready to judge candidates."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np

from mitoflow.assays.divisions.windows import Surroundings, Viewer, Window
from mitoflow.imaging import Array
from mitoflow.inference.models import Model, open_model
from mitoflow.inference.runtime import Hardware, in_batches

SHIPPED = Path(__file__).parent / "sequence/weights"
Judge = Callable[[Array], Array]  # from patches to the probability that each is a division


@dataclass(frozen=True)
class Detector:
    viewer: Viewer
    judge: Judge
    threshold: float
    minutes: float | None  # between the frames that it was trained on, if known
    general: bool = False  # it is the shipped one, which has seen many optics and wrong scales
    diameters: Mapping[tuple[int, ...], float] = field(default_factory=dict)  # by training shape

    @classmethod
    def load(cls, model: Model, hardware: Hardware, threshold: float | None = None) -> "Detector":
        (viewer, judge), described = _loaded(model, hardware), model.description
        general = model.hash == shipped_model().hash
        trained_on = () if general else described.get("diameters", ())
        diameters = {tuple(shape): diameter for *shape, diameter in trained_on}
        threshold = threshold or described["threshold"]
        return cls(viewer, judge, threshold, described["minutes"], general, diameters)

    def scores(self, around: Surroundings, places: Array, step: int) -> Array:
        """In a movie of close frames, the better of the views at their own pace and at `step`."""
        scores = np.zeros(len(places))
        if self.viewer.sizes and around.number + 1 not in around.frames:
            return scores  # the movie ends before any cell is seen to part
        for apart in {1, step} if len(places) else ():
            judged = in_batches(partial(self._judged, around.window(apart)), places, 24)
            scores = np.maximum(scores, judged)
        return scores

    def _judged(self, window: Window, places: Array) -> Array:
        return self.judge(self.viewer.patches(window, places))


@cache
def shipped_model() -> Model:
    return open_model(SHIPPED)


@cache
def shipped_detector() -> Detector:
    return Detector.load(shipped_model(), Hardware())


def _loaded(model: Model, hardware: Hardware) -> tuple[Viewer, Judge]:
    if model.method == "sequence":
        from mitoflow.assays.divisions.sequence.detector import load_networks

        return load_networks(model.folder, model.description.get("faintest"), hardware)
    from mitoflow.assays.divisions.lenet import detector as lenet
    from mitoflow.assays.divisions.published.candidates import VIEWER
    from mitoflow.assays.divisions.svm import detector as svm

    load_judge = lenet.load_judge if model.method == "lenet" else svm.load_judge
    return VIEWER, load_judge(model.folder, model.description["settings"], hardware)
