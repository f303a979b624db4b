import os
import threading
from pathlib import Path

import torch
from mitoflow.assays.spots import pause
from torch import nn

from mitoflow.inference.models import GRAPH
from mitoflow.storage import read_arrays
from mitoflow.training.export import export_graph


class Task:
    def __init__(self, patches, settings, start):
        self.settings, self.reports = settings, 0
        self.train, self.validation = (
            read_arrays(patches / f"{split}.npz") for split in ("train", "validation")
        )

    def network(self):
        return nn.Sequential(nn.Conv2d(1, 2, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten())

    def sample(self, random):
        chosen = random.integers(len(self.train["labels"]))
        return self.train["images"][chosen], self.train["labels"][chosen]

    def loss(self, network, images, labels):
        if self.reports:
            pause(f"{self.settings.steps} steps at {self.settings.learning_rate}")
        if self.settings.log:
            with Path(self.settings.log).open("a") as log:
                print(os.getpid(), self.settings.steps, self.settings.learning_rate, file=log)
            steps = Path(self.settings.log).read_text().count(f" {self.settings.steps} ")
            if steps == self.settings.hang_after < self.settings.steps:  # not in a short trial
                threading.Event().wait()
        return nn.functional.cross_entropy(network(images).float(), labels)

    def validate(self, network):
        self.reports += 1
        images, labels = map(torch.from_numpy, self.validation.values())
        return {"score": -float(nn.functional.cross_entropy(network(images), labels))}

    def export(self, network, folder):
        export_graph(network, folder / GRAPH, [self.train["images"][:1]], int8=False)
        with torch.no_grad():
            return {"validation": self.validate(network)}


task = Task
