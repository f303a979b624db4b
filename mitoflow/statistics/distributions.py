"""The three tails that the statistics need. SciPy has them, but is a sixth of the install."""

import math
from collections.abc import Callable
from functools import cache
from statistics import NormalDist

NEARLY_NORMAL = 500  # a shape from which Wilson and Hilferty's cube is right to six places


def t_tail(degrees: int, t: float) -> float:
    """The chance that Student's t exceeds `t`, which is not negative."""
    from mpmath import betainc

    return float(betainc(degrees / 2, 0.5, 0, degrees / (degrees + t * t), regularized=True)) / 2


@cache
def t_975(degrees: int) -> float:
    return _crossing(lambda t: 0.025 - t_tail(degrees, t), 1.9, 13)


def gamma_quantile(shape: float, share: float) -> float:
    from mpmath import gammainc

    if shape >= NEARLY_NORMAL:
        return shape * (1 - 1 / (9 * shape) + NormalDist().inv_cdf(share) / (3 * shape**0.5)) ** 3

    def beyond(log: float) -> float:
        return float(gammainc(shape, 0, math.exp(log), regularized=True)) - share

    return math.exp(_crossing(beyond, -700, math.log(2 * shape + 10)))


def _crossing(rising: Callable[[float], float], low: float, high: float) -> float:
    from mpmath import findroot

    return float(findroot(rising, (low, high), solver="bisect", tol=1e-12, verify=False))
