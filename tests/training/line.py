"""The smallest task: a straight line, with no batch statistics, so results are exact."""

import os
from pathlib import Path

import numpy as np
from torch import nn


class LineTask:
    def __init__(self, log=None):
        self.log = log

    def network(self):
        return nn.Sequential(nn.Conv2d(2, 4, 1, bias=False), nn.Conv2d(4, 1, 1))

    def sample(self, random):
        x = random.standard_normal((2, 1, 1), np.float32)
        if self.log:
            with Path(self.log, str(os.getpid())).open("a") as seen:
                print(x.flat[0], file=seen)
        return x, 2 * x[:1] - x[1:]

    def loss(self, network, x, y):
        return (network(x).float() - y).square().mean()

    def validate(self, network):
        return {"score": -abs(float(network[1].bias))}

    def export(self, network, folder):
        return {}
