"""The frequencies of classes, free of a classifier's errors.

Counting calls pulls every frequency towards the middle: a rare class gains more from the others'
errors than it loses by its own. Here the frequencies are those under which the cells' calibrated
probabilities are likeliest (Saerens et al. 2002; Alexandari et al. 2020).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mitoflow.imaging import Array

SMOOTHING = 0.005  # forests and neighbours give probabilities of exactly 0
# Deviations of the priors: a classifier trained on known frequencies is not far off.
LOG_SLOPE_PRIOR, BIAS_PRIOR = 1.0, 0.3
MOST_ITERATIONS, TOLERANCE = 2000, 1e-6


def _normalised(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def _logits(probabilities: Array, trained_on: Array) -> Array:
    logits = np.log((probabilities + SMOOTHING) / trained_on)
    return logits - logits.mean(1, keepdims=True)


@dataclass(frozen=True)
class Calibration:
    trained_on: Array  # (K,): the classes' frequencies as the classifier met them
    parameters: Array  # (1 + K,): the log of a slope, and a bias for each class
    errors: Array  # (1 + K, 1 + K): each row is one deviation of an independent error in them

    @classmethod
    def fitted(cls, probabilities: Array, labels: Array, trained_on: Array) -> "Calibration":
        """On (N, K) probabilities of cells that the classifier was not trained on."""
        from scipy.optimize import minimize

        classes, logits = probabilities.shape[1], _logits(probabilities, trained_on)
        true = np.eye(classes)[labels]
        # Adding the log of how common a class is here makes the fit hold for equal classes.
        common = np.log(true.mean(0).clip(1e-9))
        precision = np.array([LOG_SLOPE_PRIOR**-2, *[2 * BIAS_PRIOR**-2] * classes])

        def fit(parameters: Array) -> tuple[Array, Array]:
            scaled = np.exp(parameters[0]) * logits
            slopes = np.dstack([scaled, np.tile(np.eye(classes), (len(logits), 1, 1))])
            return _normalised(scaled + parameters[1:] + common), slopes

        def cost(parameters: Array) -> tuple[float, Array]:
            given, slopes = fit(parameters)
            surprise = -np.log((given * true).sum(1).clip(1e-300)).sum()
            gradient = np.einsum("nk,nkp->p", given - true, slopes) + precision * parameters
            return surprise + precision @ parameters**2 / 2, gradient

        best = minimize(cost, np.zeros(1 + classes), jac=True, method="L-BFGS-B").x
        given, slopes = fit(best)
        slopes = slopes - np.einsum("nk,nkp->np", given, slopes)[:, None]
        information = np.einsum("nk,nkp,nkq->pq", given, slopes, slopes) + np.diag(precision)
        return cls(trained_on, best, np.linalg.cholesky(np.linalg.inv(information)).T)

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Calibration":
        return cls(**{name: np.array(values) for name, values in stored.items()})

    def stored(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in vars(self).items()}

    def likelihoods(self, probabilities: Array, error: Array | float = 0.0) -> Array:
        """(N, K) to (N, K): each class's probability, were all classes equally common."""
        parameters = self.parameters + error
        scaled = np.exp(parameters[0]) * _logits(probabilities, self.trained_on)
        return _normalised(scaled + parameters[1:])


def memberships(likelihoods: Array) -> Array:
    """(N, K) to (N, K): each cell's probabilities at the likeliest frequencies, their mean."""
    frequencies = np.full(likelihoods.shape[1], 1 / likelihoods.shape[1])
    for _ in range(MOST_ITERATIONS):
        step = frequencies * ((1 / (likelihoods @ frequencies)) @ likelihoods) / len(likelihoods)
        moved, frequencies = np.abs(step - frequencies).max(), step
        if moved < TOLERANCE:
            break
    return likelihoods * frequencies / (likelihoods @ frequencies)[:, None]


def excess_variance(likelihoods: Array, frequencies: Array) -> Array:
    """(K,): how much more each estimated count varies than a count of known classes would."""
    cells, classes = likelihoods.shape
    if np.isin(likelihoods, (0, 1)).all():
        return np.zeros(classes)
    # Half a cell of each class keeps a frequency of 0 from seeming certain.
    frequencies = (cells * frequencies + 0.5) / (cells + classes / 2)
    free = np.vstack([np.eye(classes - 1), -np.ones(classes - 1)])
    scores = likelihoods @ free / (likelihoods @ frequencies)[:, None]
    covariance = free @ np.linalg.inv(scores.T @ scores + np.eye(classes - 1)) @ free.T
    variance = cells**2 * np.diag(covariance).clip(max=0.25)
    return (variance - cells * frequencies * (1 - frequencies)).clip(0)


@dataclass(frozen=True)
class Unmixed:
    memberships: Array  # (N, K)
    shifts: Array  # (errors, N, K): their change with each of the calibration's errors
    excess_variance: Array  # (K,)


def unmix(probabilities: Array, known: Array, calibration: Calibration) -> Unmixed:
    """The cells of one culture. `known` is the class that a person gave to each, or -1."""

    def likelihoods(error: Array | float = 0.0) -> Array:
        found = calibration.likelihoods(probabilities, error)
        found[known >= 0] = np.eye(found.shape[1])[known[known >= 0]]
        return found

    best = memberships(likelihoods())
    shifts = [
        (memberships(likelihoods(error)) - memberships(likelihoods(-error))) / 2
        for error in calibration.errors
    ]
    return Unmixed(best, np.array(shifts), excess_variance(likelihoods(), best.mean(0)))
