"""The phenotype classifier as a task for the training loop."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor, nn

from mitoflow.assays.micronuclei.labels.layouts import UNREVIEWED
from mitoflow.assays.micronuclei.phenotype.crops import KINDS, ZOOM, Crops
from mitoflow.assays.micronuclei.phenotype.rehearsal import by_kind, with_rehearsal
from mitoflow.assays.micronuclei.phenotype.settings import PhenotypeSettings
from mitoflow.imaging import Array
from mitoflow.imaging.warps import Warp
from mitoflow.inference.models import GRAPH, WEIGHTS, Model
from mitoflow.inference.runtime import Forward, Hardware, load_graph
from mitoflow.nuclei.augment import View, log_uniform, paste_micronuclei, smooth_noise
from mitoflow.nuclei.cutouts import load_cutouts
from mitoflow.nuclei.phenotypes import (
    CONDENSED,
    CROP_DIAMETER,
    LABELS,
    NEIGHBOURS,
    OTHER_STAIN,
    PHENOTYPES,
    SIDE,
    PhenotypeClassifier,
    normalise,
)
from mitoflow.training.checkpoints import save_weights, with_weights
from mitoflow.training.export import as_function, export_graph
from mitoflow.training.fine_tuning import teacher, with_fixed_statistics
from mitoflow.training.layers import Residual, convolution

# How often each kind of crop is drawn.
FREQUENCIES = {"interphase": 0.15, "mitotic": 0.25, "apoptotic": 0.13, "polylobed": 0.15}
FREQUENCIES |= {OTHER_STAIN: 0.07, "plain": 0.12, "dim": 0.07, "nucleus": 0.04, NEIGHBOURS: 0.04}
FREQUENCIES |= {"condensed": 0.15, "uncondensed": 0.1, "lobed": 0.08, "bright": 0.02}
VIEWS_AS_THEY_ARE = 0.85  # of the lab's, when fine-tuning
LAB_ZOOM, LAB_SHIFT = 1.4, 4.0  # how far even those vary, as a factor and in px
FIXED_LAYERS = 3  # the first ones, when fine-tuning on a lab's few labels
CALIBRATION_VIEWS = 400
SMOOTHING = 0.02  # of the labels, some of which are wrong


def phenotype_network(width: int) -> nn.Sequential:
    """(N, 1, SIDE, SIDE) to (N, 6). It is not pooled, so that it knows where the centre is."""
    return nn.Sequential(
        convolution(1, width, 4, 2),
        convolution(width, 2 * width),
        convolution(2 * width, 3 * width, 3, 2),
        Residual(3 * width),
        convolution(3 * width, 4 * width, 3, 2),
        Residual(4 * width),
        convolution(4 * width, 4 * width, 3, 2),
        nn.Conv2d(4 * width, len(LABELS), 3),
        nn.Flatten(),
    )


class PhenotypeTask:
    def __init__(self, patches: Path, settings: PhenotypeSettings, start: Model | None) -> None:
        self.training = Crops.read(patches / "train.npz")
        self.validation = Crops.read(patches / "validation.npz")
        self.cutouts = load_cutouts(patches / "cutouts.npz")
        self.settings, self.start = settings, start
        self.width = start.description["width"] if start else settings.width
        self.teacher: nn.Module | None = None
        if start and self.training.lab.any():
            self.training, weights, self.replayed = with_rehearsal(
                self.training, start, FREQUENCIES
            )
            self.teacher = teacher(self.network())
        else:
            self.training = self.training[self.training.kinds != UNREVIEWED]
            weights = by_kind(self.training.kinds, FREQUENCIES)
            self.replayed = np.zeros(len(weights), bool)
        self.pixels, self.cumulative = self.training.pixels.astype(np.float32), np.cumsum(weights)

    def network(self) -> nn.Module:
        network = with_weights(phenotype_network(self.width), self.start)
        if self.teacher:
            network[:FIXED_LAYERS].requires_grad_(False)
        return with_fixed_statistics(network) if self.start else network

    def sample(self, random: Generator) -> tuple[Array, ...]:
        index = np.searchsorted(self.cumulative, random.random() * self.cumulative[-1])
        crop, kind = self.pixels[index], str(self.training.kinds[index])
        if self.teacher and self.training.lab[index] and random.random() < VIEWS_AS_THEY_ARE:
            zoom = ZOOM * log_uniform(random, LAB_ZOOM)
            view = _warped(crop, zoom, random.uniform(-LAB_SHIFT, LAB_SHIFT, 2), random)
        else:
            view = self._varied(crop, kind, random)
        allowed = np.array([label in KINDS[kind] for label in LABELS])
        return normalise(view[None])[0], allowed, self.replayed[index]

    def _varied(self, crop: Array, kind: str, random: Generator) -> Array:
        # The segmenter may take one lobe or one fragment for the whole.
        shift = 7 if kind in (*CONDENSED, "polylobed") and random.random() < 0.2 else 2.5
        offset, zoom = random.uniform(-shift, shift, 2), ZOOM * log_uniform(random, 1.3)
        # In a field of such cells alone, their size is taken for a usual nucleus's.
        if kind in CONDENSED and random.random() < 0.25:
            zoom *= random.uniform(1.2, 1.7)
        elif kind == "polylobed" and random.random() < 0.15:
            zoom *= 0.7
        compact = kind == "mitotic" and random.random() < 0.35
        view = (_compacted if compact else _warped)(crop, zoom, offset, random)
        if kind == "mitotic" and random.random() < 0.08:
            view = _smooth_plate(random)
        if kind == OTHER_STAIN:
            view = _vary_stain(view, random)
        elif kind not in CONDENSED and random.random() < 0.1:
            nucleus = (view > 0.45).astype(np.float32)
            paste_micronuclei(View(view, nucleus, 0 * view, 0 * view), CROP_DIAMETER, random)
        if self.cutouts and random.random() < 0.5:
            self._add_neighbours(view, zoom, random)
        return _vary_optics(view, KINDS[kind] == ("interphase",), random)

    def _add_neighbours(self, view: Array, zoom: float, random: Generator) -> None:
        """Of any phenotype and brightness, touching or lying a little over the nucleus."""
        occupied = view > 0.45
        for _ in range(random.integers(1, 5)):
            cutout, angle = self.cutouts[random.integers(len(self.cutouts))], random.uniform(0, 7)
            away = random.uniform(22, 36) * np.array([np.cos(angle), np.sin(angle)])
            neighbour = _warped(cutout.pixels, zoom, away, random)
            inside = neighbour > 0.45
            if (inside & occupied).sum() <= 0.15 * min(inside.sum(), occupied.sum()):
                gain = log_uniform(random, 1.4 if random.random() < 0.6 else 4)
                (np.add if random.random() < 0.5 else np.maximum)(view, gain * neighbour, out=view)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        """Cross-entropy, where a label may allow several answers, or is the teacher's answer."""
        images, allowed, replayed = batch
        logs = network(images).float().log_softmax(1)
        right = logs.masked_fill(~allowed, -1e4).logsumexp(1)
        losses = -(1 - SMOOTHING) * right - SMOOTHING * logs.mean(1)
        if self.teacher:
            answers = self.teacher.to(images.device)(images[replayed]).float().softmax(1)
            losses[replayed] = -(answers * logs[replayed]).sum(1)
        return losses.mean()

    def validate(self, network: nn.Module) -> dict[str, float]:
        return self._scores(as_function(network))

    def _scores(self, forward: Forward) -> dict[str, float]:
        kinds, calls = self.validation.kinds, self.validation.calls(PhenotypeClassifier(forward))
        recalls = {
            f"{kind}_recall": float(np.isin(calls[kinds == kind], allowed).mean())
            for kind, allowed in KINDS.items()
            if kind in kinds and allowed != PHENOTYPES
        }
        scored = [recalls[key] for name in PHENOTYPES if (key := f"{name}_recall") in recalls]
        scored = scored or list(recalls.values())  # the starter data have no phenotypes
        return recalls | {"score": float(np.mean(scored))}

    def export(self, network: nn.Module, folder: Path) -> dict[str, Any]:
        save_weights(network, folder / WEIGHTS)
        seeds = range(CALIBRATION_VIEWS)
        examples = [self.sample(np.random.default_rng(seed))[0][None] for seed in seeds]
        export_graph(network, folder / GRAPH, examples, self.settings.int8)
        scores = self._scores(load_graph(folder / GRAPH, Hardware()))
        return {"width": self.width, "validation": scores}


def _warped(crop: Array, zoom: float, shift: Array, random: Generator) -> Array:
    warp = Warp(random.uniform(0, 360), bool(random.integers(2)), zoom, tuple(shift))
    return warp(crop[None], SIDE, cv2.BORDER_CONSTANT)[0]


def _compacted(crop: Array, zoom: float, shift: Array, random: Generator) -> Array:
    """The tight ball that chromosomes form in a long arrest: a figure shrunk onto itself."""
    zoom *= random.uniform(0.65, 0.95)
    views = [_warped(crop, zoom, shift / 3, random) for _ in range(random.integers(1, 4))]
    return np.mean(views, 0) if random.random() < 0.6 else np.max(views, 0)


def _smooth_plate(random: Generator) -> Array:
    """A metaphase plate seen edge on, too saturated or blurred to show its chromosomes."""
    axes = 4 * CROP_DIAMETER * random.uniform([0.7, 0.2], [1.2, 0.38])
    ellipse = (2 * SIDE, 2 * SIDE), axes.tolist(), random.uniform(0, 180)
    plate = cv2.ellipse(np.zeros((4 * SIDE,) * 2, np.float32), ellipse, 1, cv2.FILLED)
    return cv2.GaussianBlur(plate, (0, 0), random.uniform(1.5, 4))[2::4, 2::4].copy()


def _vary_stain(view: Array, random: Generator) -> Array:
    """A cell's body as other stains and optics show it: fibres, a dark nucleus, or only edges."""
    kind, middle = random.random(), SIDE / 2
    if kind < 0.2:
        fibres, angle = np.zeros_like(view), random.uniform(0, np.pi)
        for _ in range(random.integers(4, 30)):
            turn, centre = angle + random.normal(0, 0.4), random.normal(middle, SIDE / 4, 2)
            reach = random.uniform(0.2, 0.8) * SIDE * np.array([np.cos(turn), np.sin(turn)])
            ends = (tuple(map(int, centre + side * reach)) for side in (-1, 1))
            cv2.line(fibres, *ends, random.uniform(0.3, 1.5))
        return view * (random.uniform(0.3, 0.8) + cv2.blur(fibres, (2, 2)))
    if kind < 0.35:
        hole, centre = np.zeros_like(view), random.normal(middle, SIDE / 7, 2).astype(int)
        cv2.circle(hole, tuple(centre.tolist()), int(random.uniform(0.08, 0.2) * SIDE), 1, -1)
        return view * (1 - random.uniform(0.4, 0.9) * cv2.blur(hole, (3, 3)))
    if kind < 0.5:
        edges = view - cv2.GaussianBlur(view, (0, 0), random.uniform(1, 3))
        edges *= random.choice([-1, 1]) / (np.abs(edges).max() + 1e-6)
        return edges + random.uniform(0.2, 0.6)
    return view


def _vary_optics(view: Array, interphase: bool, random: Generator) -> Array:
    """Chromocentres, contrast, haze, clipping, resolution and noise."""
    if interphase and random.random() < 0.25:
        grain = smooth_noise(SIDE, int(SIDE / random.uniform(1.2, 3)), random)
        foci = np.maximum(grain - 1, 0) * 4 if random.random() < 0.5 else grain
        view = view * np.exp(random.uniform(0.04, 0.18) * foci)
    if random.random() < 0.6:
        view = np.sign(view) * np.abs(view) ** log_uniform(random, 1.45)
    if random.random() < 0.25:
        view = view + random.uniform(-0.3, 0.8) * cv2.blur(cv2.blur(view, (9, 9)), (7, 7))
    if random.random() < 0.2:
        view = np.minimum(view, random.uniform(0.55, 1.1))
    optics = random.random()
    if optics < 0.2:
        view = cv2.GaussianBlur(view, (0, 0), random.uniform(0.4, 1.4))
    elif optics < 0.45:
        small = int(SIDE * random.uniform(0.42, 0.85))
        view = cv2.resize(cv2.resize(view, (small, small)), (SIDE, SIDE))
    elif optics < 0.65:
        view = view + random.uniform(0.3, 1.3) * (view - cv2.GaussianBlur(view, (0, 0), 1.2))
    grain = smooth_noise(SIDE, int(SIDE / random.choice([1, 1, 1.5])), random)
    view = view + 0.02 * log_uniform(random, 7) * grain + random.uniform(-0.04, 0.06)
    return view.astype(np.float32)


task = PhenotypeTask
