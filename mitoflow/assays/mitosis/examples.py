"""A split's crops in one array, with the sequences that run through it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mitoflow.assays.mitosis import crops, stages
from mitoflow.assays.mitosis.composites import compose
from mitoflow.assays.mitosis.layouts import sequences
from mitoflow.imaging import Array
from mitoflow.storage import StoredArrays


@dataclass(frozen=True)
class Examples(StoredArrays):
    crops: Array  # uint8 (M, SIDE, SIDE)
    masks: Array  # of the centre cell; by a threshold where none was given
    stages: Array  # (M,), as labelled
    lengths: Array  # of the sequences, one after another
    classes: int
    equalised: bool

    @property
    def names(self) -> tuple[str, ...]:
        return stages.SIX if self.classes == len(stages.SIX) else stages.THREE

    @property
    def items(self) -> list[Array]:
        """Each sequence or single crop as indices, in the manifest's order."""
        return np.split(np.arange(len(self.stages)), np.cumsum(self.lengths)[:-1])

    @property
    def sequences(self) -> list[Array]:
        """The recorded ones, each as indices."""
        return [part for part in self.items if len(part) > 1]

    @property
    def singles(self) -> Array:
        return np.flatnonzero(np.repeat(self.lengths, self.lengths) == 1)

    def by_stage(self, among: Array) -> list[Array]:
        return [among[self.stages[among] == stage] for stage in range(self.classes)]

    def composed(self, count: int, seed: int = 0) -> list[Array]:
        if not len(self.singles):
            return []
        random, by_stage = np.random.default_rng(seed), self.by_stage(self.singles)
        return [sequence for _ in range(count) if len(sequence := compose(by_stage, random))]


def gather(manifest: pd.DataFrame, classes: int, equalising: bool) -> Examples:
    names = stages.SIX if classes == len(stages.SIX) else stages.THREE
    parts = []
    for (root, dataset), items in manifest.groupby(["root", "dataset"]):
        found = {f"{dataset}/{sequence.name}": sequence for sequence in sequences(root / dataset)}
        # One size for a dataset, as for a movie: a large nucleus should look large.
        usual = items["diameter"].astype(float).median()
        equalised = items["equalised"].mean() > 0.5
        for item in items["item"]:
            labelled = found[item].load()
            diameter = labelled.diameter or (
                usual if usual > 0 else min(labelled.frames.shape[1:]) / crops.SPAN
            )
            cut = crops.from_stack(labelled.frames, diameter, equalised, equalising)
            if labelled.masks is None:
                masks = np.array([crops.centre_mask(crop) for crop in cut])
            else:
                masks = (
                    crops.framed(
                        labelled.masks.astype(np.uint8), None if equalised else diameter, 0
                    )
                    > 0.5
                )
            parts.append((cut, masks, stages.numbered(labelled.stages, names, item), [len(cut)]))
    every, masks, labels, lengths = map(np.concatenate, zip(*parts, strict=True))
    return Examples(every, masks, labels, lengths, classes, equalising)
