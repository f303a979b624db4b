"""A weighted sample that may be cut off anywhere (Duffield, Lund and Thorup, J. ACM 54:32, 2007).

Each object gets the priority weight / u, with u uniform, and they are taken in its order. Wherever
that stops, an object was taken with probability min(1, weight / the next priority).
"""

import numpy as np

from mitoflow.imaging import Array


def draw(weights: Array, most: int, random: np.random.Generator) -> tuple[Array, Array]:
    """The indices of up to `most` objects in order, (K,), and the priorities, (K + 1,).

    The last priority is that of the first object not drawn, or 0.
    """
    priorities = weights / (1 - random.random(len(weights)))
    order = np.argsort(-priorities)
    return order[:most], np.append(priorities[order], 0)[: min(most, len(order)) + 1]


def inclusion(weights: Array, next_priority: float) -> Array:
    return weights / np.maximum(weights, next_priority)
