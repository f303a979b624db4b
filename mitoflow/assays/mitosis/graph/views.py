"""Training views: labelled crops, crops remade into other stages, and drawn chromatin."""

import cv2
import numpy as np
from numpy.random import Generator

from mitoflow.assays.mitosis import simulation, wide_crops
from mitoflow.assays.mitosis.crops import SIDE
from mitoflow.assays.mitosis.examples import Examples
from mitoflow.assays.mitosis.graph import chromatin
from mitoflow.assays.mitosis.graph.optics import vary_optics
from mitoflow.assays.mitosis.stages import AS_THREE, DEAD, SIX
from mitoflow.assays.mitosis.wide_crops import DIAMETER, LINEAR
from mitoflow.imaging import Array
from mitoflow.imaging.warps import Warp
from mitoflow.nuclei.augment import log_uniform, smooth_noise
from mitoflow.training.fine_tuning import LAB_SHARE

STAGES = (*SIX, DEAD)
CUMULATIVE = np.cumsum([0.3, 0.06, 0.18, 0.1, 0.13, 0.08, 0.15])  # how often each is shown
DRAWN = dict(zip(STAGES, [0.25, 0.3, 0.45, 0.55, 0.6, 0.5, 0.15], strict=True))
ENOUGH = 200  # labelled crops of a stage; with more, fewer are drawn
ELLIPSES = 0.18  # of the drawn figures, those that are as plain as the simulated movies'
DONORS = 1500


class Views:
    def __init__(self, examples: Examples, fine_tuning: bool) -> None:
        self.crops, self.names = examples.crops, examples.names
        self.by_stage = examples.by_stage(np.arange(len(examples.stages)))
        lab = np.broadcast_to(examples.lab, examples.stages.shape) & fine_tuning
        self.of_lab = examples.by_stage(np.flatnonzero(lab))
        masks = examples.masks
        area = masks.sum((1, 2)) / (np.pi / 4 * DIAMETER**2)
        apart = (masks[:, 6:-6, 6:-6].sum((1, 2)) == masks.sum((1, 2))) & (area > 0.1)
        usual = apart & (examples.stages == 0) & (area > 0.65) & (area < 1.5)
        self.neighbours = self._cut_out(masks, np.flatnonzero(apart))
        self.nuclei = self._cut_out(masks, np.flatnonzero(usual))

    def _cut_out(self, masks: Array, rows: Array) -> list[Array]:
        """Those cells without their neighbours."""
        grown = (
            (row, cv2.dilate(masks[row].astype(np.float32), np.ones((7, 7), np.uint8)))
            for row in rows[:: 1 + len(rows) // DONORS]
        )
        return [LINEAR[self.crops[row]] * cv2.blur(mask, (5, 5)) for row, mask in grown]

    def sample(self, random: Generator) -> tuple[Array, int, bool]:
        """A uint8 (SIDE, SIDE) crop, the index of its stage, and whether it is a lab's own."""
        stage = STAGES[np.searchsorted(CUMULATIVE, random.random() * CUMULATIVE[-1])]
        target = self.names.index(stage if stage in self.names else AS_THREE[stage])
        labelled, zoom = self.by_stage[target], log_uniform(random, 1.28)
        drawn = DRAWN[stage] * (1 if stage == "interphase" else ENOUGH / max(ENOUGH, len(labelled)))
        if lab := bool(len(self.of_lab[target]) and random.random() < LAB_SHARE):
            labelled = self.of_lab[target]
        if lab or (len(labelled) and random.random() > drawn):
            figure = LINEAR[self.crops[labelled[random.integers(len(labelled))]]]
            if stage == "prometaphase" and random.random() < 0.15:  # the tight ball of an arrest
                figure = (figure + _turned(figure, 1, np.zeros(2), random)) / 2
        else:
            figure = self._drawn(stage, random)
        # The segmenter may take one lobe or one fragment for the whole.
        shift = 6 if random.random() < 0.15 else 2
        view = _turned(figure, zoom, random.uniform(-shift, shift, 2), random)
        if stage == "interphase" and random.random() < 0.25:
            view *= _foci(random)
        if self.neighbours and random.random() < 0.55:
            self._add_neighbours(view, zoom, random)
        view = vary_optics(view, random, keep_detail=stage == "prophase")
        return wide_crops.as_bytes(view[None])[0], target, lab

    def _drawn(self, stage: str, random: Generator) -> Array:
        if stage == DEAD:
            return chromatin.dead(random)
        if random.random() < ELLIPSES:
            return simulation.portrait(SIX.index(stage), SIDE, DIAMETER, random)
        if stage == "interphase":
            size = random.uniform(0.62, 1.05)
            figure = self._nucleus(size * random.uniform(0.75, 1), size * 1.15, random)
            return _with_sister(figure, size + 0.1, random) if size < 0.85 else figure
        if stage == "prophase":
            size = random.uniform(0.98, 1.2)
            return self._nucleus(size, size, random) * chromatin.threads(random)
        if stage == "telophase":
            width = random.uniform(0.28, 0.48)
            height = random.uniform(max(0.48, 1.15 * width), 0.78)
            figure = self._nucleus(width, height, random)
            if random.random() < 0.4:  # its chromosomes still show
                figure = chromatin.nucleus(random, width, height, ragged=0.18)
            return _with_sister(figure, width + 0.25, random)
        draw = {"prometaphase": chromatin.prometaphase, "metaphase": chromatin.metaphase}
        return draw.get(stage, chromatin.anaphase)(random)

    def _nucleus(self, width: float, height: float, random: Generator) -> Array:
        if not self.nuclei or random.random() < 0.4:
            stretch = random.uniform(1, 1.25) if width == height else 1
            return chromatin.nucleus(random, width / stretch, height * stretch)
        donor = self.nuclei[random.integers(len(self.nuclei))]
        matrix = np.column_stack([np.diag([width, height]), (1 - np.array([width, height])) * 31.5])
        return cv2.warpAffine(donor, matrix, (SIDE, SIDE))

    def _add_neighbours(self, view: Array, zoom: float, random: Generator) -> None:
        """Of any stage and brightness, touching or lying a little over the nucleus."""
        occupied = view > 0.4
        for _ in range(random.integers(1, 5)):
            angle = random.uniform(0, 2 * np.pi)
            away = DIAMETER * random.uniform(0.8, 1.5) * np.array([np.cos(angle), np.sin(angle)])
            cell = self.neighbours[random.integers(len(self.neighbours))]
            neighbour = _turned(cell, zoom, away, random)
            if np.count_nonzero((neighbour > 0.4) & occupied) <= 0.08 * np.count_nonzero(occupied):
                gain = 0.8 * log_uniform(random, 1.6 if random.random() < 0.65 else 4)
                np.maximum(view, gain * neighbour, out=view)


def _turned(figure: Array, zoom: float, shift: Array, random: Generator) -> Array:
    warp = Warp(random.uniform(0, 360), bool(random.integers(2)), zoom, tuple(shift))
    return warp(figure[None], SIDE, cv2.BORDER_CONSTANT)[0]


def _with_sister(figure: Array, nearest: float, random: Generator) -> Array:
    away = DIAMETER * random.uniform(nearest, 1.6)
    sister = Warp(random.normal(0, 12), True, 1, (away, random.normal(0, 3)))
    return np.maximum(figure, sister(figure[None], SIDE, cv2.BORDER_CONSTANT)[0])


def _foci(random: Generator) -> Array:
    """Chromocentres or grain, which are no prophase."""
    grain = smooth_noise(SIDE, int(SIDE / random.uniform(1.4, 4)), random)
    if random.random() < 0.6:
        return np.exp(random.uniform(0.15, 0.7) * np.clip(grain - 1.1, 0, 1.3))
    return np.exp(random.uniform(0.02, 0.07) * grain)
