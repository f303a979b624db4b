"""Teaching a trained network a lab's few labels, without its forgetting the rest."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, TypeVar

import numpy as np
from torch import nn

from mitoflow.imaging import Array

Network = TypeVar("Network", bound=nn.Module)
LAB_SHARE = 0.5


def favour_lab(weights: Array, datasets: Sequence[str] | Array) -> Array:
    """Draw probabilities, (N,), under which at least half of a batch is the lab's.

    `datasets` names the lab's dataset of each example, and is empty for the others. The lab's
    datasets get equal parts, so that a few new corrections are not lost among earlier labels.
    """
    names, rows = np.unique(datasets, return_inverse=True)
    totals = np.bincount(rows, weights)
    lab = (names != "") & (totals > 0)
    if not lab.any():
        return weights / totals.sum()
    share = max(LAB_SHARE, totals[lab].sum() / totals.sum())
    parts = np.where(lab, share / lab.sum(), 1 - share)
    return weights * (parts / np.where(totals > 0, totals, 1))[rows]


def with_fixed_statistics(network: Network) -> Network:
    """Its normalisations keep their stored means and variances, whatever a batch holds."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d):
            layer.register_forward_pre_hook(_use_stored_statistics)
    return network


def _use_stored_statistics(layer: nn.Module, inputs: Any) -> None:
    layer.eval()


def teacher(network: Network) -> Network:
    """A copy that does not learn. Its answers are the targets for what must not change."""
    return deepcopy(network).eval().requires_grad_(False)
