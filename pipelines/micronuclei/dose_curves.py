"""How often the benchmark concentration's interval covers the truth, on simulated counts."""

import argparse
import json
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from mitoflow.imaging import Array
from mitoflow.statistics.benchmark import RISE, benchmark

DOSES = np.array([0, 1, 2, 4, 8, 16.0])
NUCLEI, BASELINE, DAY_TO_DAY = 2000, 0.01, 0.4
CURVES: dict[str, Callable[[Array], Array]] = {
    "linear": lambda dose: 1 + 0.3 * dose,
    "weak": lambda dose: 1 + 0.05 * dose,
    "linear-quadratic": lambda dose: 1 + 0.1 * dose + 0.03 * dose**2,
    "exponential": lambda dose: np.exp(0.14 * dose),
    "saturating": lambda dose: 1 + 5 * (1 - np.exp(-dose / 6)),
    "square root": lambda dose: 1 + 0.8 * dose**0.5,
    "sigmoid": lambda dose: 1 + 8 * dose**4 / (dose**4 + 6**4),
    "threshold": lambda dose: 1 + 0.7 * np.maximum(dose - 3, 0),
    "downturn": lambda dose: 1 + 1.2 * dose * np.exp(-((dose / 11) ** 2)),
}
# Replicates, whether they share a day, and the log deviation that each culture has of its own.
DESIGNS = {
    "3 paired": (3, True, 0.0),
    "2 paired": (2, True, 0.0),
    "3 paired, noisy": (3, True, 0.25),
    "3 unpaired": (3, False, 0.25),
}


def simulate(curve: str, design: str, screens: int, seed: int = 10) -> dict[str, float]:
    replicates, paired, noise = DESIGNS[design]
    random, fold = np.random.default_rng(seed), CURVES[curve]
    truth = brentq(lambda dose: fold(np.array(dose)) - RISE, 0, 12)
    doses = np.tile(DOSES, replicates)
    blocks = np.repeat(np.arange(replicates), len(DOSES)) * paired
    totals, found = np.full(len(doses), NUCLEI), []
    for _ in range(screens):
        spread = random.normal(0, DAY_TO_DAY, replicates)[blocks] * paired
        spread += random.normal(0, noise, len(doses))
        events = random.binomial(totals, np.minimum(BASELINE * fold(doses) * np.exp(spread), 1))
        if fit := benchmark(doses, events, totals, blocks):
            found.append((fit.value, fit.low, fit.high))
    value, low, high = np.array(found).T
    with np.errstate(invalid="ignore"):
        width = np.nanmedian(high / low)
    return {
        "fitted": len(found) / screens,
        "coverage": float(np.mean((low <= truth) & (truth <= high))),
        "estimate_over_truth": float(np.median(value) / truth),
        "high_over_low": float(width),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screens", type=int, default=400)
    screens = parser.parse_args().screens
    for curve in CURVES:
        for design in DESIGNS:
            figures = {k: round(v, 3) for k, v in simulate(curve, design, screens).items()}
            print(json.dumps({"curve": curve, "design": design} | figures), flush=True)
