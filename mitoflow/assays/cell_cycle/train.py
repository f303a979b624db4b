"""Either network as a task for the training loop."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor, nn
from torch.nn import functional

from mitoflow.assays.cell_cycle import baseline, features
from mitoflow.assays.cell_cycle.cells import Cells
from mitoflow.assays.cell_cycle.classifier import GRAD_CAM, Classifier, as_input, centred
from mitoflow.assays.cell_cycle.gain import Brightness, background, spread_out
from mitoflow.assays.cell_cycle.networks import CellNet, GradCam, Published, Slim
from mitoflow.assays.cell_cycle.settings import CellSettings, CnnSettings, SlimSettings
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.warps import Warp
from mitoflow.inference.models import GRAPH, WEIGHTS, Model
from mitoflow.inference.runtime import Hardware, load_graph
from mitoflow.statistics.mixture import Calibration
from mitoflow.storage import read_json
from mitoflow.training.checkpoints import save_weights, with_weights
from mitoflow.training.export import as_function, export_graph
from mitoflow.training.scores import class_scores, softmax


class CellTask:
    def __init__(
        self,
        training: Cells,
        validation: Cells,
        description: dict[str, Any],
        settings: CellSettings,
        start: Model | None = None,
    ) -> None:
        self.settings, self.start = settings, start
        names = settings.channels or description["channels"]
        if missing := [name for name in names if name not in description["channels"]]:
            raise MitoflowError(
                f"train.channels: there is no {missing[0]}, only "
                + ", ".join(description["channels"])
            )
        used = [description["channels"].index(name) for name in names]
        self.crops, self.validation = training.crops[:, used], validation.crops[:, used]
        self.labels = training.numbered(description)
        self.validation_labels = validation.numbered(description)
        if self.crops.shape[2] != self.crops.shape[3]:
            raise MitoflowError(
                f"crops must be square, not {self.crops.shape[3]} x {self.crops.shape[2]} px"
            )
        some = self.crops[:: max(1, len(self.crops) // 500)]
        self.description: dict[str, Any] = description | {
            "channels": names,
            "levels": description["levels"] and np.array(description["levels"])[:, used].tolist(),
            "side": self.crops.shape[2],
            "offset": np.median(some, (0, 2, 3)).tolist(),
            "scale": some.std((0, 2, 3)).clip(1e-9).tolist(),
            "filled": settings.filled,
            "many_views": isinstance(settings, SlimSettings),
            "temperature": 1.0,
        }
        self.description["thresholds"] = features.thresholds(centred(some, self.description))
        self.images = as_input(self.crops, self.description)
        self.by_class = [
            np.flatnonzero(self.labels == n) for n in range(len(description["classes"]))
        ]
        known = training.marker[np.isfinite(training.marker)]
        self.marker = (
            (training.marker - known.mean()) / known.std() if len(known) else training.marker
        )

    def network(self) -> CellNet:
        shape = (len(self.description["channels"]), len(self.by_class), self.description["side"])
        settings = self.settings
        if isinstance(settings, CnnSettings):
            network: CellNet = Published(*shape, settings.depth, settings.kernels, settings.dropout)
        else:
            assert isinstance(settings, SlimSettings)
            network = Slim(*shape, settings.width)
        if self.start and any(
            self.start.description[key] != self.description[key]
            for key in ("channels", "classes", "side")
        ):
            raise MitoflowError("train.start_from: that model has other channels, classes or crops")
        return with_weights(network, self.start)

    def sample(self, random: np.random.Generator) -> tuple[Array, ...]:
        """Every class is drawn as often as another."""
        label = int(random.integers(len(self.by_class)))
        index, side = random.choice(self.by_class[label]), self.description["side"]
        warp = Warp.drawn(random, self.settings.shift * side)
        if random.random() < 0.5:  # interpolation smooths the grain, which no real crop lacks
            x, y = map(round, warp.shift)
            warp = Warp(90 * int(random.integers(4)), warp.mirrored, 1, (x, y))
        view = warp(self.images[index], side)
        view *= self.settings.gain ** random.uniform(-1, 1, (len(view), 1, 1))
        return (
            view,
            np.array(label),
            np.float32(self.marker[index]).clip(-3, 3)[None],
        )

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        outputs, marker = network(batch[0]).float(), batch[2][:, 0]
        if not isinstance(self.settings, SlimSettings):
            return functional.cross_entropy(outputs[:, :-1], batch[1])
        # The marker's level says how near a cell is to the boundary, which its class does not.
        level = functional.smooth_l1_loss(
            outputs[:, -1], marker.nan_to_num(), reduction="none", beta=0.3
        )
        classes = functional.cross_entropy(outputs[:, :-1], batch[1], label_smoothing=0.05)
        return classes + self.settings.marker_weight * (level * marker.isfinite()).mean()

    def validate(self, network: nn.Module) -> dict[str, float]:
        return self._scores(
            Classifier(as_function(network), self.description).logits(self.validation)
        )

    def _scores(self, logits: Array) -> dict[str, float]:
        scores = class_scores(
            self.validation_labels, np.nan_to_num(logits).argmax(1), self.description["classes"]
        )
        return {"score": scores["balanced_accuracy"], "validation_loss": self._surprise(logits)}

    def _surprise(self, logits: Array) -> float:
        given = softmax(np.nan_to_num(logits))[np.arange(len(logits)), self.validation_labels]
        return float(-np.log(given.clip(1e-9)).mean())

    def export(self, network: nn.Module, folder: Path) -> dict[str, Any]:
        """What calibrates the probabilities and the frequencies is fitted on validation data."""
        assert isinstance(network, CellNet)
        save_weights(network, folder / WEIGHTS)
        for name, graph in ((GRAPH, network), (GRAD_CAM, GradCam(network))):
            export_graph(graph, folder / name, [self.images[:1]], int8=False)
        logits = Classifier(load_graph(folder / GRAPH, Hardware()), self.description).logits(
            self.validation
        )
        best = minimize_scalar(
            lambda t: self._surprise(logits / t), bounds=(0.3, 10), method="bounded"
        )
        temperature = float(best.x) if self.description["many_views"] else 1.0
        training, validation = (
            (
                features.measured(centred(crops, self.description), self.description["thresholds"]),
                labels,
            )
            for crops, labels in (
                (self.crops, self.labels),
                (self.validation, self.validation_labels),
            )
        )
        calibration = Calibration.fitted(
            softmax(logits / temperature), self.validation_labels, np.ones(len(self.by_class))
        )
        return self.description | {
            "temperature": temperature,
            "calibration": calibration.stored(),
            "brightness": self._brightness().stored(),
            "parameters": sum(weights.numel() for weights in network.parameters()),
            "baselines": baseline.baselines(
                training, validation, features.feature_names(self.description["channels"])
            ),
            "validation": self._scores(logits / temperature),
        }

    def _brightness(self) -> Brightness:
        channels, dna = self.description["channels"], self.description["dna"]
        levelled = self.description["standardise"] == "foreground"
        ground = np.zeros(len(channels)) if levelled else background(spread_out(self.crops))
        outlined_by = channels.index(dna) if dna in channels else 0
        return Brightness.fitted(self.crops, self.labels, ground, outlined_by)


def task(patches: Path, settings: CellSettings, start: Model | None) -> CellTask:
    training, validation = (
        Cells.read(patches / f"{split}.npz") for split in ("train", "validation")
    )
    return CellTask(training, validation, read_json(patches / "cells.json"), settings, start)


def too_large(patches: Path, settings: CellSettings) -> bool:
    """By the weights with their gradients and averages, and a batch's activations."""
    if not isinstance(settings, CnnSettings):
        return False
    trial = task(patches, settings, None)
    with torch.device("meta"):
        network, maps = trial.network(), torch.empty(settings.batch, *trial.images.shape[1:])
    numbers = 3 * sum(weights.numel() for weights in network.parameters())
    for layer in network.body.children():
        numbers += 2 * (maps := layer(maps)).numel()
    return 4 * numbers > settings.most_megabytes * 1e6
