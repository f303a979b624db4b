"""Any of the four networks as a task for the training loop."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mitoflow.assays.mitosis import stages
from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.composites import compose
from mitoflow.assays.mitosis.crops import SIDE
from mitoflow.assays.mitosis.examples import Examples
from mitoflow.assays.mitosis.graph.network import Centred
from mitoflow.assays.mitosis.networks.base import Base
from mitoflow.assays.mitosis.networks.blocks import OneStep, StageNet
from mitoflow.assays.mitosis.networks.resnet import PerFrame, TimeEncoded
from mitoflow.assays.mitosis.scores import calls
from mitoflow.assays.mitosis.settings import RecurrentSettings, StageSettings
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.warps import Warp
from mitoflow.inference.models import COMPOSED, GRAPH, WEIGHTS, Model
from mitoflow.inference.runtime import Hardware, load_graph
from mitoflow.storage import read_json
from mitoflow.training.checkpoints import save_weights, with_weights
from mitoflow.training.export import as_function, export_graph

NETWORKS: dict[str, Any] = {
    "graph": Centred,
    "base": Base,
    "time_encoded": TimeEncoded,
    "per_frame": PerFrame,
}
PADDING = -1
VALIDATION_SEQUENCES = 30


def trained_network(model: Model) -> StageNet:
    description = model.description
    network = NETWORKS[model.method](
        len(description["stages"]), description["width"], description["side"]
    )
    return with_weights(network, model)


class StageTask:
    def __init__(
        self,
        training: Examples,
        validation: Examples,
        settings: StageSettings,
        recovery: int,
        start: Model | None = None,
    ) -> None:
        self.validation, self.settings, self.start = validation, settings, start
        self.width, self.side = (
            start.description[name] if start else getattr(settings, name)
            for name in ("width", "side")
        )
        self.wide = settings.NETWORK == "graph"
        known = start.description["stages"] if start else training.names
        if list(known) != list(training.names) and not (
            self.wide and len(known) > training.classes
        ):
            raise MitoflowError(
                "train.start_from: that model has other stages than prepare.classes"
            )
        self.sequences, targets = training.sequences, training.stages.copy()
        if stages.has_three(training.names):
            for sequence in self.sequences:
                targets[sequence] = stages.with_recovery(targets[sequence], recovery)
        self.training = replace(training, stages=targets)
        self.singles = self.training.by_stage(training.singles)
        self.by_stage = self.training.by_stage(np.arange(len(targets)))
        absent = [n for n, rows in zip(training.names, self.by_stage, strict=True) if not len(rows)]
        if absent and not self.wide:  # `graph` draws what is missing
            raise MitoflowError(f"no training frame is in {absent[0]}")
        self.composed_share = len(training.singles) / len(targets)

    def network(self) -> nn.Module:
        if self.start:
            return trained_network(self.start)
        network = NETWORKS[self.settings.NETWORK](self.training.classes, self.width, self.side)
        if self.settings.pretrained:
            if not hasattr(network, "resnet"):
                raise MitoflowError("train.pretrained is for the methods that hold a ResNet18")
            network.resnet.load_published(self.settings.pretrained)
        return network

    def sample(self, random: np.random.Generator) -> tuple[Array, ...]:
        """One turn and flip serves a whole sequence."""
        recurrent = isinstance(self.settings, RecurrentSettings)
        chosen, length = self._frames(random)
        warp, free = Warp.drawn(random, 3, 1.2), self.settings.augment == "free"
        # Interpolation smooths the grain of chromatin, so half of the views keep their pixels.
        if not free or random.random() < 0.5:
            shift = (round(warp.shift[0]) * free, round(warp.shift[1]) * free)
            warp = Warp(90 * int(random.integers(4)), warp.mirrored, 1, shift)
        warp = replace(warp, zoom=warp.zoom * self.side / SIDE)
        frames = np.zeros((length, 1, self.side, self.side), np.float32)
        frames[: len(chosen), 0] = warp(self.training.crops[chosen], self.side) / 255
        if free:
            frames = (frames ** random.uniform(0.8, 1.25) * random.uniform(0.85, 1.15)).clip(0, 1)
        targets = np.full(length, PADDING)
        targets[: len(chosen)] = self.training.stages[chosen]
        if not recurrent:
            return frames, targets
        centre = np.zeros_like(frames)
        centre[: len(chosen), 0] = warp(self.training.masks[chosen], self.side)
        return frames, targets, frames * centre

    def _frames(self, random: np.random.Generator) -> tuple[Array, int]:
        if not isinstance(self.settings, RecurrentSettings):  # rare stages as often as common ones
            return random.choice(self.by_stage[random.integers(len(self.by_stage))], 1), 1
        if random.random() < self.composed_share:
            whole = compose(self.singles, random)
        else:
            whole = self.sequences[random.integers(len(self.sequences))]
        window = self.settings.window
        first = random.integers(max(1, len(whole) - window + 1))
        return whole[first : first + window], window

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        seen, real = network(batch[0]), batch[1] != PADDING
        logits, targets = seen.logits[real].float(), batch[1][real]
        if not isinstance(self.settings, RecurrentSettings):
            doubt = 0.05 * (self.settings.preset == "slim")
            return functional.cross_entropy(logits, targets, label_smoothing=doubt)
        entropy = functional.binary_cross_entropy_with_logits
        classes = entropy(logits, functional.one_hot(targets, logits.shape[1]).float())
        tracking = entropy(seen.reconstruction[real].float(), batch[2][real])
        return tracking + self.settings.class_weight * classes

    def classifier(self, network: nn.Module) -> Classifier:
        assert isinstance(network, StageNet)
        step, many_views = OneStep(network, self.side), self.settings.NETWORK == "graph"
        return Classifier(
            as_function(step), self.training.names, self.side, step.memory, many_views
        )

    def validate(self, network: nn.Module) -> dict[str, float]:
        return self._scores(self.classifier(network))

    def _scores(self, classifier: Classifier) -> dict[str, float]:
        sequences = self.validation.sequences + self.validation.composed(VALIDATION_SEQUENCES)
        scores = calls(classifier, self.validation, sequences).scores()
        return {"score": scores["undecoded"]["macro_f"], "decoded_f": scores["decoded"]["macro_f"]}

    def calibration(self) -> list[Array]:
        """Flat inputs that set the ranges of an int8 graph; none for one of floats."""
        return []

    def export(self, network: nn.Module, folder: Path) -> dict[str, Any]:
        assert isinstance(network, StageNet)
        save_weights(network, folder / WEIGHTS)
        step = OneStep(network.cpu().to(memory_format=torch.contiguous_format), self.side)
        example = np.zeros((1, self.side**2 + step.memory), np.float32)
        views = self.calibration()
        export_graph(step, folder / GRAPH, views or [example], int8=bool(views))
        exported = replace(self.classifier(network), forward=load_graph(folder / GRAPH, Hardware()))
        return {
            "stages": list(exported.names),
            "width": self.width,
            "side": self.side,
            "memory": exported.memory,
            "many_views": exported.many_views,
            "wide": self.wide,
            "equalising": self.training.equalised,
            COMPOSED: bool(exported.memory and self.composed_share),
            "validation": self._scores(exported),
        }


def read_patches(patches: Path) -> tuple[Examples, Examples, int]:
    training, validation = (Examples.read(patches / f"{s}.npz") for s in ("train", "validation"))
    return training, validation, read_json(patches / "crops.json")["recovery"]


def task(patches: Path, settings: StageSettings, start: Model | None) -> StageTask:
    training, validation, recovery = read_patches(patches)
    return StageTask(training, validation, settings, recovery, start)
