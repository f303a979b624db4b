"""A split's crops in one array, with the sequences that run through it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mitoflow.assays.mitosis import crops, stages
from mitoflow.assays.mitosis.composites import compose
from mitoflow.assays.mitosis.framing import Framing
from mitoflow.assays.mitosis.layouts import Labelled, sequences
from mitoflow.assays.mitosis.wide_crops import LINEAR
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
    lab: Array | bool = False  # for each crop, whether it is of a lab's own datasets

    @property
    def names(self) -> tuple[str, ...]:
        return (*stages.living_stages(self.classes), stages.DEAD)[: self.classes]

    def joined(self, *others: "Examples") -> "Examples":
        arrays = {
            name: np.concatenate([getattr(part, name) for part in (self, *others)])
            for name in ("crops", "masks", "stages", "lengths")
        }
        arrays["lab"] = np.concatenate(
            [np.broadcast_to(part.lab, part.stages.shape) for part in (self, *others)]
        )
        return replace(self, **arrays)  # type: ignore[arg-type]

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


def gather(manifest: pd.DataFrame, names: Sequence[str], framing: Framing) -> Examples:
    parts = []
    for (root, dataset), items in manifest.groupby(["root", "dataset"]):
        found = {f"{dataset}/{sequence.name}": sequence for sequence in sequences(root / dataset)}
        # One size for a dataset, as for a movie: a large nucleus should look large.
        usual = items["diameter"].astype(float).median()
        equalised = items["equalised"].mean() > 0.5
        for item in items["item"]:
            labelled = found[item].load()
            filling = min(labelled.frames.shape[1:]) / crops.SPAN
            diameter = labelled.diameter or (usual if usual > 0 and not equalised else filling)
            part = example(replace(labelled, diameter=diameter), item, names, framing, equalised)
            parts.append(replace(part, lab=bool(np.any(items.get("lab", False)))))
    return parts[0].joined(*parts[1:])


def example(
    labelled: Labelled, item: str, names: Sequence[str], framing: Framing, equalised: bool = False
) -> Examples:
    assert labelled.diameter
    cut = framing.from_stack(labelled.frames, labelled.diameter, equalised)
    if framing.wide:
        masks = np.array([crops.centre_mask(np.minimum(LINEAR[crop], 1)) for crop in cut])
    elif labelled.masks is None:
        masks = np.array([crops.centre_mask(crop) for crop in cut])
    else:
        diameter = None if equalised else labelled.diameter
        masks = crops.framed(labelled.masks.astype(np.uint8), diameter, 0) > 0.5
    # The paper's networks have no class for dead cells.
    known = [n for n, stage in enumerate(labelled.stages) if stage != stages.DEAD or stage in names]
    labels = stages.numbered([labelled.stages[n] for n in known], names, item)
    lengths = np.array([len(known)])
    return Examples(cut[known], masks[known], labels, lengths, len(names), framing.equalising)
