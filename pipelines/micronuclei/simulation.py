"""How often the statistics are wrong, on simulated counts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import summarise


@dataclass(frozen=True)
class Screen:
    """One drug and its control. Deviations are on the logit scale."""

    control: float = 0.01
    treated: float = 0.01
    cells: int = 2000
    replicates: int = 3
    day_to_day: float = 0.4  # shared by the conditions of a replicate
    unshared: float = 0.0
    paired: bool = True
    arms: int = 1  # each further arm has three times the odds, and the same days


COMMON = Screen(control=0.7, treated=0.7, cells=300)
DESIGNS = {
    "paired": Screen(),
    "unpaired": Screen(paired=False),
    "two_arms": Screen(arms=2),
    "common_class": COMMON,
}


def error_rates(screens: int) -> dict[str, dict[str, float]]:
    """Each design with and without an effect, and with and without noise that is not shared."""
    trials = {}
    for name, design in DESIGNS.items():
        raised = 0.8 if design == COMMON else 2 * design.control
        for effect, treated in (("no_effect", design.control), ("effect", raised)):
            for noise, deviation in (("", 0.0), ("_unshared_noise", 0.4)):
                trials[f"{name}_{effect}{noise}"] = replace(
                    design, treated=treated, unshared=deviation
                )
    trials["common_class_effect_equal_days"] = replace(COMMON, treated=0.8, day_to_day=0)
    trials["common_class_no_effect_unshared_noise_equal_days"] = replace(
        COMMON, day_to_day=0, unshared=0.4
    )
    return {name: simulate(screen, screens // screen.arms) for name, screen in trials.items()}


def simulate(screen: Screen, screens: int, seed: int = 0) -> dict[str, float]:
    """All screens go through `summarise` at once, as arms, so p-values are taken uncorrected."""
    random = np.random.default_rng(seed)
    shape = screens, screen.arms, 2, screen.replicates
    number, arm, treated, day = np.indices(shape).reshape(4, -1)
    days = random.normal(
        0, screen.day_to_day, (screens, 1, 1, shape[3]) if screen.paired else shape
    )
    noise = days + random.normal(0, screen.unshared, shape)
    typical = logit([screen.control, screen.treated]) + np.log(3) * np.arange(screen.arms)[:, None]
    fields = pd.DataFrame(
        {
            "arm": (number * screen.arms + arm).astype(str),
            "condition": np.where(treated, "drug", "control"),
            "replicate": (day + (0 if screen.paired else 100 * treated)).astype(str),
            "events": random.binomial(screen.cells, expit(typical[..., None] + noise)).ravel(),
            "cells": screen.cells,
            "left_out": "",
        }
    )
    table = summarise(fields, [Measure("class", "events", "cells")], "control").conditions
    table = table[~table["is_control"]]

    # The true frequency is the mean over all the cultures that there could be.
    nodes, weights = np.polynomial.hermite_e.hermegauss(31)
    deviation = np.hypot(screen.day_to_day, screen.unshared)
    means = expit(typical[..., None] + deviation * nodes) @ weights / weights.sum()
    control, frequency = means[table["arm"].astype(int) % screen.arms].T
    fold = frequency / control
    outcomes = {
        "rejected": table["p_unadjusted"] < 0.05,
        "fold_change_covered": ~(table["fold_change_low"] > fold)
        & ~(table["fold_change_high"] < fold),
        "fraction_covered": (table["ci_low"] <= frequency) & (frequency <= table["ci_high"]),
    }
    return {name: float(outcome.mean()) for name, outcome in outcomes.items()}
