"""The range in which 95% of a laboratory's untreated cultures fall."""

from dataclasses import dataclass

import numpy as np

from mitoflow.imaging import Array

FEWEST_CULTURES = 3


@dataclass(frozen=True)
class ControlLimits:
    mean: float
    low: float
    high: float
    cultures: int


def control_limits(events: Array, totals: Array, scored: float) -> ControlLimits | None:
    """A prediction interval for the frequency among `scored` objects of one more culture.

    It is taken on the arcsine square-root scale, where counting error does not depend on the
    frequency. It is never narrower than that error, and widens where the cultures are few.
    """
    from scipy.special import ndtri, stdtrit

    if (count := len(totals)) < FEWEST_CULTURES:
        return None
    angles = np.arcsin(np.sqrt(events / totals))
    counting = np.mean(1 / (4 * totals))
    fewer_objects = max(0, 1 / (4 * scored) - counting)
    half = max(
        quantile * np.sqrt(variance * (1 + 1 / count) + fewer_objects)
        for quantile, variance in (
            (stdtrit(count - 1, 0.975), angles.var(ddof=1)),
            (ndtri(0.975), counting),
        )
    )
    low, high = np.sin(np.clip(angles.mean() + np.array([-half, half]), 0, np.pi / 2)) ** 2
    return ControlLimits(float(np.mean(events / totals)), float(low), float(high), count)
