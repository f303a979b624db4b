"""The default network as a task for the training loop."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mitoflow.assays.mitosis.classifier import Classifier, as_input
from mitoflow.assays.mitosis.examples import Examples
from mitoflow.assays.mitosis.graph.network import Centred
from mitoflow.assays.mitosis.graph.views import Views
from mitoflow.assays.mitosis.settings import GraphSettings
from mitoflow.assays.mitosis.stages import has_three, numbered, without_recovery
from mitoflow.assays.mitosis.train import StageTask, read_patches, trained_network
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.inference.models import Model
from mitoflow.training.fine_tuning import teacher, with_fixed_statistics

SMOOTHING = 0.02  # of the labels, some of which are wrong
VIEWS = 400  # that calibrate the 8-bit graph


class GraphTask(StageTask):
    settings: GraphSettings

    def __init__(
        self,
        training: Examples,
        validation: Examples,
        settings: GraphSettings,
        recovery: int,
        start: Model | None = None,
    ) -> None:
        if start and not start.description.get("wide"):
            raise MitoflowError(
                "train.start_from: that model sees closer crops than `graph` now learns from; "
                "start from `shipped`"
            )
        if settings.refit:
            training = training.joined(validation)
        super().__init__(training, validation, settings, recovery, start)
        # From each stage of the starting model to ours, which may be three for its six.
        known = start.description["stages"] if start else training.names
        ours = torch.from_numpy(numbered(known, training.names, "train.start_from")).long()
        self.merging = functional.one_hot(ours).float()
        self.views = Views(self.training, fine_tuning=bool(start))
        self.teacher = teacher(trained_network(start)) if start and np.any(training.lab) else None

    def network(self) -> nn.Module:
        network = super().network()
        if self.start and self.merging.shape[0] > self.merging.shape[1]:
            assert isinstance(network, Centred)
            network.head = self._merged_head(network)
        return with_fixed_statistics(network) if self.teacher else network

    @torch.no_grad()
    def _merged_head(self, network: Centred) -> nn.Linear:
        """For three classes: fitted to the summed probabilities of the stages in each."""
        seen = network.eval()(torch.from_numpy(self._some_views()))
        logits = (seen.logits[:, 0].softmax(1) @ self.merging).log()
        features = functional.pad(seen.embedding[:, 0], (0, 1), value=1)
        solution = torch.linalg.solve(
            features.T @ features + torch.eye(features.shape[1]),
            features.T @ (logits - logits.mean(1, keepdim=True)),
        )
        head = nn.Linear(len(solution) - 1, solution.shape[1])
        head.load_state_dict({"weight": solution[:-1].T, "bias": solution[-1]})
        network.train()
        return head

    def _some_views(self) -> Array:
        return np.stack([self.sample(np.random.default_rng(seed))[0] for seed in range(VIEWS)])

    def sample(self, random: np.random.Generator) -> tuple[Array, ...]:
        crop, target, lab = self.views.sample(random)
        return as_input(crop[None], self.side)[:, None], np.array([target]), np.array(lab)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        images, stages, lab = batch
        logits = network(images).logits[:, 0].float()
        targets = functional.one_hot(stages[:, 0], logits.shape[1]).float()
        targets += SMOOTHING * (1 / logits.shape[1] - targets)
        if self.teacher:  # what it learnt from data that are not here must stay
            known = self.teacher.to(images.device)(images).logits[:, 0].float().softmax(1)
            targets = torch.where(lab[:, None], targets, known @ self.merging.to(known))
        return functional.cross_entropy(logits, targets)

    def _scores(self, classifier: Classifier) -> dict[str, float]:
        """The score is the mean sensitivity over the stages that have labels, frame by frame."""
        called = classifier.of_frames(self.validation.crops).argmax(1)
        labels = self.validation.stages
        sequences = self.validation.sequences if has_three(classifier.names) else []
        for sequence in sequences:
            called[sequence] = without_recovery(called[sequence])
        recalls = {
            f"{classifier.names[stage]}_recall": float(np.mean(called[labels == stage] == stage))
            for stage in np.unique(labels)
        }
        return recalls | {"score": float(np.mean(list(recalls.values())))}

    def calibration(self) -> list[Array]:
        return [view.reshape(1, -1) for view in self._some_views()] if self.settings.int8 else []


def task(patches: Path, settings: GraphSettings, start: Model | None) -> GraphTask:
    training, validation, recovery = read_patches(patches)
    return GraphTask(training, validation, settings, recovery, start)
