"""Labelled cells as arrays."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mitoflow.assays.morphology.layouts import CLASS, METADATA
from mitoflow.assays.morphology.settings import FOLDS, Protocol
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.storage import StoredArrays


@dataclass(frozen=True)
class Cells(StoredArrays):
    values: Array  # (N, features), NaN where missing
    names: Array
    labels: Array  # numbers
    classes: Array
    groups: Array  # numbers

    @classmethod
    def of(cls, table: pd.DataFrame, leave_out: Collection[str] = ()) -> "Cells":
        """A column that never varies tells nothing, and is dropped."""
        if unknown := set(leave_out) - set(table):
            raise MitoflowError(f"prepare.leave_out: there is no feature `{unknown.pop()}`")
        features = table.drop(columns=[CLASS, "item", *leave_out])
        features = features.loc[:, features.nunique() > 1]
        classes, labels, counts = np.unique(
            table[CLASS].to_numpy(str), return_inverse=True, return_counts=True
        )
        if len(classes) < 2:
            raise MitoflowError(
                f"the column `{CLASS}` has only {classes[0]!s}; there must be two classes or more"
            )
        if counts.min() < FOLDS:
            raise MitoflowError(
                f"the column `{CLASS}` has {counts.min()} cell(s) of {classes[counts.argmin()]!s} "
                f"to train on, fewer than the {FOLDS} folds"
            )
        if all(name.startswith(METADATA) for name in features):
            raise MitoflowError("no feature varies between the cells")
        names = np.array(list(features), str)
        return cls(features.to_numpy(float), names, labels, classes, pd.factorize(table["item"])[0])

    def under(self, protocol: Protocol) -> "Cells":
        """Only the paper takes metadata for features."""
        kept = ~np.char.startswith(self.names, METADATA) | (protocol == "paper")
        return Cells(self.values[:, kept], self.names[kept], self.labels, self.classes, self.groups)

    def active(self, weights: Array) -> dict[str, float]:
        """Those of the features' weights that are not zero, by name."""
        named = zip(self.names.tolist(), weights.tolist(), strict=True)
        return {name: weight for name, weight in named if weight}
