"""A trained network of any method, run on sequences of crops."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.resample import resize
from mitoflow.inference.models import GRAPH, Model
from mitoflow.inference.runtime import Forward, Hardware, in_batches, load_graph
from mitoflow.training.scores import softmax

TOGETHER = 32  # sequences
SURELY_INTERPHASE = 0.9


def as_input(crops: Array, side: int) -> Array:
    return np.array([resize(crop, (side, side)) for crop in crops], np.float32) / 255


@dataclass(frozen=True)
class Classifier:
    forward: Forward  # one step: a flat frame and state, to logits and the next state
    names: Sequence[str]
    side: int
    memory: int  # numbers in the state; 0 for a network of single frames
    many_views: bool

    @classmethod
    def load(cls, model: Model, hardware: Hardware) -> "Classifier":
        description = model.description
        forward = load_graph(model.folder / GRAPH, hardware)
        return cls(
            forward,
            description["stages"],
            description["side"],
            description["memory"],
            description["many_views"],
        )

    def probabilities(self, sequences: Sequence[Array]) -> list[Array]:
        """For each (T, Y, X) of uint8 crops, (T, stages)."""
        if not self.memory:
            return [self.of_frames(sequence) for sequence in sequences]
        groups = (sequences[i : i + TOGETHER] for i in range(0, len(sequences), TOGETHER))
        return [sequence for group in groups for sequence in self._in_step(group)]

    def of_frames(self, crops: Array) -> Array:
        return in_batches(self._frames, crops, 32) if len(crops) else np.zeros((0, len(self.names)))

    def _frames(self, crops: Array) -> Array:
        images = as_input(crops, self.side)
        probabilities = self._probabilities(images)
        if self.many_views and (doubted := probabilities[:, 0] < SURELY_INTERPHASE).any():
            some = images[doubted]
            views = [
                np.rot90(v, turns, (1, 2)) for v in (some, some[:, ::-1]) for turns in range(4)
            ]
            probabilities[doubted] = (
                probabilities[doubted] + sum(map(self._probabilities, views[1:]))
            ) / len(views)
        return probabilities

    def _probabilities(self, images: Array) -> Array:
        return softmax(self.forward(np.ascontiguousarray(images).reshape(len(images), -1)))

    def _in_step(self, sequences: Sequence[Array]) -> list[Array]:
        lengths, classes = np.array([len(sequence) for sequence in sequences]), len(self.names)
        states = np.zeros((len(sequences), self.memory), np.float32)
        logits = np.zeros((len(sequences), lengths.max(), classes), np.float32)
        for time in range(lengths.max()):
            going = np.flatnonzero(lengths > time)
            images = as_input(
                np.array([sequences[index][time] for index in going.tolist()]), self.side
            )
            output = self.forward(np.hstack([images.reshape(len(going), -1), states[going]]))
            logits[going, time], states[going] = output[:, :classes], output[:, classes:]
        # These networks give each stage its own sigmoid.
        probabilities = softmax(-np.logaddexp(0, -logits))
        return [
            padded_rows[:length] for padded_rows, length in zip(probabilities, lengths, strict=True)
        ]
