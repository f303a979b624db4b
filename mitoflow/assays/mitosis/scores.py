"""Stages against labels, frame by frame and mitosis by mitosis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.assays.mitosis.decoder import decode
from mitoflow.assays.mitosis.examples import Examples
from mitoflow.assays.mitosis.mitoses import episodes
from mitoflow.assays.mitosis.settings import Graph
from mitoflow.assays.mitosis.stages import has_three, without_recovery
from mitoflow.imaging import Array
from mitoflow.training.scores import class_scores


@dataclass(frozen=True)
class Calls:
    """For each sequence."""

    labelled: list[Array]
    undecoded: list[Array]
    decoded: list[Array]
    names: Sequence[str]

    def scores(self) -> dict[str, Any]:
        true = np.concatenate(self.labelled)
        found = {
            name: class_scores(true, called, self.names) | {"errors": int((called != true).sum())}
            for name, parts in (("undecoded", self.undecoded), ("decoded", self.decoded))
            for called in [np.concatenate(parts)]
        }
        true_lengths, lengths = (self.durations(part) for part in (self.labelled, self.decoded))
        if (timed := true_lengths > 0).any():
            errors = np.abs(lengths - true_lengths)
            long = true_lengths > 2 * np.median(true_lengths[timed])
            found["duration"] = {
                "mitoses": int(timed.sum()),
                "median_error": float(np.median(errors[timed])),
                "mean_error": float(errors[timed].mean()),
            } | ({"median_error_of_long": float(np.median(errors[long]))} if long.any() else {})
        return found

    def durations(self, sequences: list[Array]) -> Array:
        """Of each sequence's longest mitosis, in frames; 0 without one."""
        return np.array(
            [
                max((end - start for start, end in episodes(sequence, self.names)), default=0)
                for sequence in sequences
            ]
        )


def calls(
    classifier: Classifier, examples: Examples, sequences: list[Array], graph: Graph | None = None
) -> Calls:
    if classifier.memory:
        probabilities = classifier.probabilities(
            [examples.crops[sequence] for sequence in sequences]
        )
    else:  # composed sequences use each crop many times
        every = classifier.of_frames(examples.crops)
        probabilities = [every[sequence] for sequence in sequences]
    parts = [
        [examples.stages[sequence] for sequence in sequences],
        [by_frame.argmax(1) for by_frame in probabilities],
        decode(probabilities, [-1] * len(probabilities), classifier.names, graph),
    ]
    if has_three(examples.names):
        parts = [list(map(without_recovery, part)) for part in parts]
    return Calls(parts[0], parts[1], parts[2], classifier.names)
