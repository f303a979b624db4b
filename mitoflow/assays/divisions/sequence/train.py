"""The finder and the judge as one task, on labelled movies and, if asked, simulated ones."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from mitoflow.assays.divisions.contrast import GREY, UNIT
from mitoflow.assays.divisions.detector import Detector, shipped_model
from mitoflow.assays.divisions.scores import described, validate
from mitoflow.assays.divisions.sequence.detector import (
    FINDER,
    as_input,
    judge,
    load_networks,
    viewer_with,
)
from mitoflow.assays.divisions.sequence.footage import read_footage, simulated_footage
from mitoflow.assays.divisions.sequence.network import Networks
from mitoflow.assays.divisions.sequence.samples import Sampler
from mitoflow.assays.divisions.sequence.trials import as_examples, faintest_cell, with_mistakes
from mitoflow.assays.divisions.settings import SequenceSettings
from mitoflow.assays.divisions.synthetic.movies import Mark
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.inference.models import GRAPH, WEIGHTS, Model
from mitoflow.inference.runtime import Hardware, load_graph
from mitoflow.training.checkpoints import save_weights, with_weights
from mitoflow.training.export import as_function, export_graph

DOUBT = 0.01  # labels miss a division now and then
MISSED_CELL = 4.0  # the finder's loss for one, against a false one: only the judge's verdict counts
HELD_OUT = 40  # simulated movies to train on for each to validate on
TRIED = 400  # simulated movies in which the starting model's mistakes are looked for
CALIBRATION = 64  # samples that set the ranges of the 8-bit graphs


class SequenceTask:
    def __init__(self, patches: Path, settings: SequenceSettings, start: Model | None) -> None:
        if start and not (start.folder / FINDER).exists():
            print(f"{start.origin} has the network of 0.4.0; starting from the shipped weights.")
            start = shipped_model()
        self.start, count = start, settings.simulated_movies
        self.width = start.description["width"] if start else settings.width
        self.labelled = read_footage(patches, "train")
        self.validation = read_footage(patches, "validation")
        for split, footage in {"train": self.labelled, "validation": self.validation}.items():
            if count < HELD_OUT and not any(len(m.marked(Mark.DIVISION)) for m in footage):
                raise MitoflowError(f"no division is labelled in the {split} frames")
        # The lab's movies count for as much as all other labelled ones, however few they are.
        groups = [[movie for movie in self.labelled if movie.lab == lab] for lab in (True, False)]
        self.samplers = [Sampler(group) for group in groups if group]
        self.simulated_fraction = settings.simulated_fraction if count else 0
        if count:
            movies = simulated_footage(settings.seed, "train", count)
            if start:
                earlier = Detector.load(start, Hardware())
                movies[:TRIED] = [with_mistakes(movie, earlier) for movie in movies[:TRIED]]
            self.simulated = Sampler(movies)
        self.validation += simulated_footage(0, "validation", count // HELD_OUT)

    def network(self) -> nn.Module:
        return with_weights(Networks(self.width), self.start)

    def sample(self, random: np.random.Generator) -> tuple[Array, ...]:
        simulated = random.random() < self.simulated_fraction
        sampler = (
            self.simulated if simulated else self.samplers[random.integers(len(self.samplers))]
        )
        field, targets, sequence, divides = sampler.sample(random)
        return field, sequence, targets, np.array(abs(divides - DOUBT), np.float32)

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor:
        fields, sequences = ((grey.float() - GREY) / (4 * UNIT) for grey in batch[:2])
        maps, logits = (output.float() for output in network(fields, sequences))
        targets, divides = batch[2:]
        cells, known = targets[:, 0], targets[:, 4]
        weights = known * (1 + (MISSED_CELL - 1) * cells)
        found = binary_cross_entropy_with_logits(maps[:, 0], cells, weights, reduction="sum")
        placed = smooth_l1_loss(maps[:, 1:], targets[:, 1:4], reduction="none", beta=0.1)
        finder = (found + 2 * (placed.sum(1) * cells).sum()) / (10 * len(cells))
        return finder + binary_cross_entropy_with_logits(logits, divides)

    def validate(self, network: nn.Module) -> dict[str, float]:
        assert isinstance(network, Networks)
        find = as_function(network.finder)
        viewer = viewer_with(find, faintest_cell(self.validation, find))
        examples = as_examples(self.validation, viewer)
        return validate(partial(judge, as_function(network.judge)), examples)[1]

    def export(self, network: nn.Module, folder: Path) -> dict[str, Any]:
        assert isinstance(network, Networks)
        save_weights(network, folder / WEIGHTS)
        samples = [self.sample(np.random.default_rng(seed)) for seed in range(CALIBRATION)]
        for part, (name, graph) in enumerate(
            {FINDER: network.finder, GRAPH: network.judge}.items()
        ):
            inputs = [as_input(sample[part])[None] for sample in samples]
            export_graph(graph, folder / name, inputs, int8=True)
        faintest = faintest_cell(self.validation, load_graph(folder / FINDER, Hardware()))
        viewer, exported = load_networks(folder, faintest, Hardware())
        scales = sorted({movie.scale for movie in self.labelled})
        description = described(exported, as_examples(self.validation, viewer))
        return description | {"faintest": faintest, "width": self.width, "diameters": scales}


task = SequenceTask
