"""How often the statistics are wrong, on simulated counts."""

import numpy as np

from mitoflow.statistics import inference

REPLICATES = 3
NUCLEI = 2000
BASELINE = 0.01
DAY_TO_DAY = 0.4  # deviation of the log rate, shared by the conditions of a replicate


def simulate(fold: float, screens: int, own_deviation: float = 0.0) -> dict[str, float]:
    """`own_deviation` adds noise that a replicate's conditions do not share."""
    random = np.random.default_rng(0)
    replicates, groups = np.tile(np.arange(REPLICATES), 2), np.repeat([0, 1], REPLICATES)
    totals = np.full(len(groups), float(NUCLEI))
    outcomes = []
    for _ in range(screens):
        noise = random.normal(0, DAY_TO_DAY, REPLICATES)[replicates]
        noise += random.normal(0, own_deviation, len(groups))
        events = random.binomial(NUCLEI, BASELINE * fold**groups * np.exp(noise))
        change = inference.fit_contrasts(events, totals, replicates, groups).fold_change(1)
        share = inference.fraction(events[groups == 1], totals[groups == 1])
        outcomes.append(
            [
                change.p_value < 0.05,
                change.low <= fold <= change.high,
                share.low <= BASELINE * fold <= share.high,
            ]
        )
    names = "rejected", "fold_change_covered", "fraction_covered"
    return dict(zip(names, np.mean(outcomes, 0).tolist(), strict=True))
