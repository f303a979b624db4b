"""How long something lasts, when some of it is still going on at the end."""

import numpy as np

from mitoflow.imaging import Array


def kaplan_meier(durations: Array, ended: Array) -> tuple[Array, Array]:
    """Times from 0 to the longest seen, and the fraction that lasts beyond each."""
    from scipy.stats import CensoredData, ecdf

    times = np.unique(np.append(0, durations))
    if not len(durations):
        return times, np.ones(1)
    observed = CensoredData.right_censored(durations, ~ended.astype(bool))
    return times, ecdf(observed).sf.evaluate(times)


def median_duration(durations: Array, ended: Array) -> float:
    """NaN where more than half outlast the observation."""
    times, lasting = kaplan_meier(durations, ended)
    reached = lasting <= 0.5 + 1e-9
    return float(times[reached.argmax()]) if reached.any() else float("nan")
