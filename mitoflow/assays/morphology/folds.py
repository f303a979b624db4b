"""Scoring settings by five folds, with each member of a vote fitted once for all that share it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ParameterGrid, StratifiedGroupKFold, StratifiedKFold

from mitoflow.assays.morphology.cells import Cells
from mitoflow.assays.morphology.models import (
    Member,
    Scaling,
    Setting,
    build,
    class_evidence,
    l1_weights,
    members,
)
from mitoflow.assays.morphology.settings import FOLDS, GRIDS, ModelSettings
from mitoflow.imaging import Array


@dataclass
class Fold:
    training: Array
    labels: Array
    held: Array
    answers: Array
    classes: int
    settings: ModelSettings
    judged: dict[Member, Array] = field(default_factory=dict)

    @classmethod
    def of(
        cls, cells: Cells, values: Array, inside: Array, outside: Array, settings: ModelSettings
    ) -> "Fold":
        """By default it is scaled, and its features selected, from its own training part alone."""
        training, held, labels = values[inside], values[outside], cells.labels[inside]
        if settings.protocol == "default":
            scaled = Scaling.of(training)
            training, held = scaled(training), scaled(held)
            if settings.features == "active":
                present = np.unique(labels, return_inverse=True)[1]
                active = l1_weights(training, present, settings.selection_c, converged=False) != 0
                training, held = training[:, active], held[:, active]
        return cls(training, labels, held, cells.labels[outside], len(cells.classes), settings)

    def evidence(self, kind: str, setting: Setting) -> Array:
        return np.mean([self._of_member(member) for member in members(kind, setting)], 0)

    def _of_member(self, member: Member) -> Array:
        if member not in self.judged:
            present, labels = np.unique(self.labels, return_inverse=True)
            model = build(
                member[0], dict(member[1]), labels, self.settings.trees, self.settings.seed
            )
            evidence = class_evidence(model.fit(self.training, labels), self.held)
            self.judged[member] = np.full(
                (len(evidence), self.classes), min(0, evidence.min()), float
            )
            self.judged[member][:, present] = evidence
        return self.judged[member]

    def accuracy(self, kind: str, setting: Setting) -> float:
        return float(np.mean(self.evidence(kind, setting).argmax(1) == self.answers))


def five_folds(
    cells: Cells, values: Array, among: Array, settings: ModelSettings, seed: int | None = None
) -> list[Fold]:
    """An image's cells stay together by default, where there are images enough."""
    labels, groups = cells.labels[among], cells.groups[among]
    spread = min(len(set(groups[labels == label])) for label in set(labels))
    grouped = settings.protocol == "default" and spread >= FOLDS
    splitter = (StratifiedGroupKFold if grouped else StratifiedKFold)(
        FOLDS, shuffle=seed is not None, random_state=seed
    )
    parts = splitter.split(among, labels, groups if grouped else None)
    return [Fold.of(cells, values, among[a], among[b], settings) for a, b in parts if len(b)]


def best_setting(kind: str, folds: Sequence[Fold]) -> Setting:
    """The first of the most accurate, as `GridSearchCV` chooses."""
    settings = ParameterGrid(GRIDS[kind])
    return max(settings, key=lambda tried: np.mean([fold.accuracy(kind, tried) for fold in folds]))


def as_the_paper(cells: Cells, settings: ModelSettings) -> tuple[Array, float]:
    """The weights of an L1 model whose C is searched on all cells at once, and that C."""
    standard, everyone = Scaling.of(cells.values)(cells.values), np.arange(len(cells.labels))
    c = best_setting("l1", five_folds(cells, standard, everyone, settings))["c"]
    return l1_weights(standard, cells.labels, c), c


def mean_auc(labels: Array, evidence: Array) -> float:
    """Each class against the rest, averaged; NaN if only one is present."""
    if len(present := np.unique(labels)) < 2:
        return np.nan
    return float(np.mean([roc_auc_score(labels == n, evidence[:, n]) for n in present]))
