"""How long something lasts, when some of it is still going on at the end."""

import numpy as np

from mitoflow.imaging import Array


def kaplan_meier(durations: Array, ended: Array) -> tuple[Array, Array]:
    """Times from 0 to the longest seen, and the share that lasts beyond each."""
    times, place = np.unique(np.append(0, durations), return_inverse=True)
    leaving, ending = (np.bincount(place[1:], w, len(times)) for w in (None, ended.astype(float)))
    at_risk = len(durations) - np.cumsum(leaving) + leaving
    return times, np.cumprod(1 - ending / np.maximum(at_risk, 1))


def median_duration(durations: Array, ended: Array) -> float:
    """NaN where more than half outlast the observation."""
    times, lasting = kaplan_meier(durations, ended)
    reached = lasting <= 0.5 + 1e-9
    return float(times[reached.argmax()]) if reached.any() else float("nan")
