"""The paper's six classifiers, their vote, and the selection of active features."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from mitoflow.imaging import Array

Setting = Mapping[str, Any]
Member = tuple[str, tuple[tuple[str, Any], ...]]  # a kind and its setting, as a key


@contextmanager
def unchecked() -> Iterator[None]:
    """On a few hundred rows, scikit-learn's checks take longer than its fits."""
    with (
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        yield


def members(kind: str, setting: Setting) -> list[Member]:
    if kind != "voting":
        return [(kind, tuple(setting.items()))]
    return [
        ("l1", (("c", setting["c_l1"]),)),
        ("l2", (("c", setting["c_l2"]),)),
        ("calibrated_svm", (("c", setting["c_svm"]), ("kernel", "rbf"))),
        ("forest", (("criterion", "entropy"),)),
    ]


def build(kind: str, setting: Setting, labels: Array, trees: int, seed: int) -> Any:
    if kind == "voting":
        parts = [
            (name, build(name, dict(chosen), labels, trees, seed))
            for name, chosen in members(kind, setting)
        ]
        return VotingClassifier(parts, voting="soft")
    if kind in ("l1", "l2"):
        model = LogisticRegression(
            C=setting["c"], l1_ratio=int(kind == "l1"), solver="liblinear", random_state=seed
        )
        return model if labels.max() < 2 else OneVsRestClassifier(model)
    if kind == "calibrated_svm":
        folds = int(np.bincount(labels).min().clip(2, 5))
        return CalibratedClassifierCV(
            build("svm", setting, labels, trees, seed), cv=folds, ensemble=False
        )
    if kind == "svm":
        return SVC(C=setting["c"], kernel=setting["kernel"])
    if kind == "knn":
        return KNeighborsClassifier(min(setting["neighbours"], len(labels)), algorithm="brute")
    if kind == "forest":
        return RandomForestClassifier(trees, criterion=setting["criterion"], random_state=seed)
    return MLPClassifier(
        [setting["units"]], "logistic", solver="lbfgs", alpha=setting["alpha"], random_state=seed
    )


def class_evidence(model: Any, values: Array) -> Array:
    """(N, classes): probabilities, or for a plain SVM its margins."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(values)
    margins = model.decision_function(values)
    return margins if margins.ndim > 1 else np.column_stack([-margins, margins])


@dataclass(frozen=True)
class Scaling:
    """A missing value takes the training cells' median."""

    median: Array
    mean: Array
    deviation: Array

    @classmethod
    def of(cls, values: Array) -> "Scaling":
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # none in a fold
            median = np.nan_to_num(np.nanmedian(values, 0))
        whole = np.where(np.isnan(values), median, values)
        return cls(median, whole.mean(0), np.where(np.ptp(whole, 0) > 0, whole.std(0), 1))

    def __call__(self, values: Array) -> Array:
        return (np.where(np.isnan(values), self.median, values) - self.mean) / self.deviation


def l1_weights(standard: Array, labels: Array, c: float, converged: bool = True) -> Array:
    """Each feature's largest weight for any class. `c` grows until some feature is active.

    At its usual tolerance the solver stops wherever its seed leaves two features that are alike.
    """
    while True:
        model = build("l1", {"c": c}, labels, 0, 0)
        if converged:
            getattr(model, "estimator", model).set_params(tol=1e-7, max_iter=2000)
        model.fit(standard, labels)
        weights = np.vstack([member.coef_ for member in getattr(model, "estimators_", [model])])
        if weights.any() or c > 1e4:
            return weights[np.abs(weights).argmax(0), np.arange(standard.shape[1])]
        c *= 3
