"""The phenotypes of a nucleus, and the crop from which its own is read."""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.resample import resize, scaled_shape, squares
from mitoflow.inference.models import GRAPH, Model
from mitoflow.inference.runtime import Forward, Hardware, in_batches, load_graph
from mitoflow.training.scores import softmax

PHENOTYPES = ("interphase", "mitotic", "apoptotic", "polylobed")
OTHER_STAIN = "other_stain"  # no nucleus at all, but a blob of cytoplasm or a halo
NEIGHBOURS = "neighbours"  # the middle of several nuclei that touch, and are no lobes
LABELS = (*PHENOTYPES, NEIGHBOURS, OTHER_STAIN)
CONDENSED = ("mitotic", "apoptotic")
SIDE = 48  # px of the classifier's input
CROP_DIAMETER = 22.0  # px across a typical interphase nucleus in it
BRIGHTEST = 1.5  # a brighter neighbour is cut off here, so that its level tells nothing
DOUBTFUL = 0.6  # under this probability, a crop is judged turned and mirrored too

_y, _x = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
_CENTRE = np.flatnonzero(np.hypot(_y, _x) < 0.3 * CROP_DIAMETER)


def normalise(crops: Array) -> Array:
    """(N, SIDE, SIDE) above their background to (N, 1, SIDE, SIDE), each centre about 1 bright."""
    centres = crops.reshape(len(crops), -1)[:, _CENTRE]
    rank = int(0.9 * len(_CENTRE))
    levels = np.maximum(np.partition(centres, rank, 1)[:, rank], 1e-3)
    return np.clip(crops / levels[:, None, None], -0.2, BRIGHTEST)[:, None]


def most_probable(probabilities: Array) -> Array:
    """The names of the phenotypes, (N,), from the probabilities of `LABELS`, (N, 6)."""
    return np.array(PHENOTYPES)[probabilities[:, : len(PHENOTYPES)].argmax(1)]


@dataclass(frozen=True)
class PhenotypeClassifier:
    forward: Forward

    @classmethod
    def load(cls, model: Model, hardware: Hardware) -> "PhenotypeClassifier":
        return cls(load_graph(model.folder / GRAPH, hardware))

    def of_crops(self, crops: Array) -> Array:
        """The probabilities of `LABELS`, (N, 6), for crops as `normalise` takes them."""
        if not len(crops):
            return np.empty((0, len(LABELS)))
        inputs = normalise(crops)
        probabilities = self._probabilities(inputs)
        if (doubtful := probabilities.max(1) < DOUBTFUL).any():
            turned = inputs[doubtful].swapaxes(2, 3)
            for view in (inputs[doubtful, :, ::-1, ::-1], turned[:, :, ::-1], turned[..., ::-1]):
                probabilities[doubtful] += self._probabilities(np.ascontiguousarray(view))
            probabilities[doubtful] /= 4
        return probabilities

    def at(self, levelled: Array, centres: Array, diameter: float) -> Array:
        """The same for the nuclei at (N, 2) points (x, y) of a levelled (Y, X) field."""
        factor = CROP_DIAMETER / diameter
        if factor < 0.5:  # by a whole step first, which is several times as quick
            step = int(1 / factor)
            height, width = (max(1, side // step) for side in levelled.shape)
            levelled = resize(levelled[: height * step, : width * step], (height, width))
            centres, factor = (centres + 0.5) / step - 0.5, factor * step
        shape = scaled_shape(levelled.shape, factor)
        field = cv2.resize(levelled, shape[::-1])
        return self.of_crops(squares(field, (centres + 0.5) * factor - 0.5, SIDE))

    def _probabilities(self, inputs: Array) -> Array:
        return softmax(in_batches(self.forward, inputs))
