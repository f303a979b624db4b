"""From levelled pixels to label images, through the network or its exported graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mitoflow.imaging import Array
from mitoflow.imaging.levels import Levelled
from mitoflow.imaging.resample import resize, resize_labels, scaled_shape
from mitoflow.inference.models import GRAPH, Model
from mitoflow.inference.runtime import Forward, Hardware, load_graph
from mitoflow.nuclei.detection import Detection
from mitoflow.nuclei.maps import (
    Thresholds,
    compress,
    find_micronuclei,
    find_nuclei,
    padded,
    without_micronuclei,
    working_factor,
)
from mitoflow.nuclei.second_look import second_look

GRAPHS = (GRAPH, "second_look.onnx")


@dataclass(frozen=True)
class Logits:
    """The maps of one image, each at the finer of its working scale and the image's."""

    body: Array
    core: Array
    micronucleus: Array
    shape: tuple[int, ...]
    diameter: float  # at the scale of `body`

    def nuclei(self, thresholds: Thresholds) -> Array:
        labels = find_nuclei(self.body, self.core, self.diameter, thresholds)
        return resize_labels(labels, self.shape)

    def micronuclei(self, thresholds: Thresholds) -> tuple[Array, Array]:
        labels, confidence = find_micronuclei(self.micronucleus, thresholds)
        return resize_labels(labels, self.shape), confidence


def predict_logits(looks: Sequence[Forward], levelled: Array, diameter: float) -> Logits:
    factor = working_factor(diameter)
    height, width = scaled_shape(levelled.shape, factor)
    maps = looks[0](padded(compress(resize(levelled, (height, width)))))[0, :, :height, :width]
    body, core, micronucleus = maps
    if len(looks) > 1:
        micronucleus = second_look(looks[1], micronucleus, levelled, diameter)
    if factor < 1:
        body, core, micronucleus = (
            resize(one, levelled.shape) for one in (body, core, micronucleus)
        )
    return Logits(body, core, micronucleus, levelled.shape, diameter * max(1, factor))


def load_looks(folder: Path, hardware: Hardware) -> list[Forward]:
    return [load_graph(folder / name, hardware) for name in GRAPHS if (folder / name).is_file()]


@dataclass(frozen=True)
class Segmenter:
    looks: Sequence[Forward]
    thresholds: Thresholds

    @classmethod
    def load(cls, model: Model, hardware: Hardware) -> "Segmenter":
        return cls(
            load_looks(model.folder, hardware), Thresholds(**model.description["thresholds"])
        )

    def detect(self, levelled: Levelled, diameter: float) -> Detection:
        logits = predict_logits(self.looks, levelled.pixels, diameter)
        micronuclei, confidence = logits.micronuclei(self.thresholds)
        nuclei = without_micronuclei(logits.nuclei(self.thresholds), micronuclei)
        return Detection(
            nuclei,
            micronuclei,
            confidence=confidence,
            least_confidence=self.thresholds.sure,
            micronucleus_logits=logits.micronucleus,
        )
