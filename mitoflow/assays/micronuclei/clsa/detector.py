"""YOLO and the signature analysis together."""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.assays.micronuclei.clsa.anchors import candidates
from mitoflow.assays.micronuclei.clsa.regions import Regions, colour_layers, find_regions
from mitoflow.assays.micronuclei.clsa.settings import Analysis
from mitoflow.imaging import Array
from mitoflow.imaging.levels import Levelled
from mitoflow.imaging.resample import resize, resize_labels, scaled_shape
from mitoflow.inference.models import GRAPH, Model
from mitoflow.inference.runtime import Forward, Hardware, load_graph
from mitoflow.nuclei.detection import Detection
from mitoflow.nuclei.maps import WORKING_DIAMETER, working_factor

MARK_RADIUS = round(0.1 * WORKING_DIAMETER)  # the analysis gives a place, not an outline


def at_working_scale(levelled: Array, diameter: float) -> Array:
    return resize(levelled, scaled_shape(levelled.shape, working_factor(diameter)))


@dataclass(frozen=True)
class ClsaDetector:
    forward: Forward
    confidence: float
    analysis: Analysis
    signatures: bool = True  # without them it is YOLO alone

    def regions(self, levelled: Array, diameter: float) -> Regions:
        pixels = at_working_scale(levelled, diameter)
        boxes, _ = candidates(self.forward, pixels, self.confidence)
        return find_regions(colour_layers(pixels, self.analysis), boxes)

    def detect(self, levelled: Levelled, diameter: float) -> Detection:
        regions = self.regions(levelled.pixels, diameter)
        ids = np.arange(regions.nuclei.max() + 1)
        boxed, marked = ids <= regions.boxed, np.zeros(len(ids), bool)
        micronuclei = regions.micronuclei
        first_mark = int(micronuclei.max()) + 1
        for nucleus, reading in regions.readings(
            regions.boxed_ids if self.signatures else ()
        ).items():
            marked[nucleus] = reading.strength > self.analysis.mu
            if marked[nucleus] and reading.outward and reading.place:
                window = regions.windows[nucleus]
                disc = np.zeros(micronuclei[window].shape, np.uint8)
                cv2.circle(disc, tuple(map(round, reading.place)), MARK_RADIUS, 1, cv2.FILLED)
                inside = regions.nuclei[window] == nucleus
                micronuclei[window][inside & (disc > 0)] = first_mark + nucleus
        shape = levelled.pixels.shape
        verdicts = {"recognised": boxed & ~marked}
        return Detection(
            resize_labels(regions.nuclei, shape), resize_labels(micronuclei, shape), verdicts
        )


def load(model: Model, hardware: Hardware) -> ClsaDetector:
    described = model.description
    forward = load_graph(model.folder / GRAPH, hardware)
    return ClsaDetector(forward, described["confidence"], Analysis(**described["analysis"]))
