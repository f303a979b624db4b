import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mitoflow.statistics.mixture import Calibration, unmix
from mitoflow.training.scores import softmax


def classified(random, frequencies, count):
    """By a model that errs on about a sixth of the cells, and is too sure of itself."""
    labels = random.choice(len(frequencies), count, p=frequencies)
    evidence = 1.4 * np.eye(len(frequencies))[labels] + random.normal(
        size=(count, len(frequencies))
    )
    return softmax(1.9 * evidence), labels


@pytest.mark.parametrize("frequencies", [[0.95, 0.05], [0.2, 0.8], [0.7, 0.25, 0.05]])
def test_frequencies_are_not_pulled_to_the_middle(frequencies):
    random, classes = np.random.default_rng(0), len(frequencies)
    uneven = np.arange(1, classes + 1) / sum(range(classes + 1))
    calibration = Calibration.fitted(*classified(random, uneven, 3000), np.ones(classes))
    probabilities, _ = classified(random, frequencies, 5000)
    called = np.bincount(probabilities.argmax(1)) / 5000
    found = unmix(probabilities, np.full(5000, -1), calibration).memberships.mean(0)
    assert np.abs(called - frequencies).max() > 0.08
    assert found == pytest.approx(frequencies, abs=0.03)


def test_the_stated_error_covers_the_truth():
    random, scores = np.random.default_rng(1), []
    for _ in range(100):
        calibration = Calibration.fitted(*classified(random, [0.5, 0.5], 150), np.ones(2))
        found = unmix(classified(random, [0.7, 0.3], 500)[0], np.full(500, -1), calibration)
        variance = 500 * 0.21 + found.excess_variance[1] + np.sum(found.shifts.sum(1)[:, 1] ** 2)
        scores.append((found.memberships[:, 1].sum() - 150) / variance**0.5)
    assert np.mean(np.abs(scores) < 1.96) >= 0.92 and np.std(scores) > 0.6


@given(st.integers(0, 10**6), st.integers(1, 30))
def test_cells_that_a_person_decided_are_counted_as_they_are(seed, count):
    random = np.random.default_rng(seed)
    calibration = Calibration.fitted(*classified(random, [0.5, 0.5], 40), np.ones(2))
    probabilities, labels = classified(random, [0.5, 0.5], count)
    found = unmix(probabilities, labels, calibration)
    assert found.memberships.argmax(1).tolist() == labels.tolist()
    assert not found.shifts.any() and not found.excess_variance.any()
