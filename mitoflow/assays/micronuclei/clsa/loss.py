"""What each prior box should predict, and the two losses."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import pad
from torchvision.ops import box_iou

from mitoflow.assays.micronuclei.clsa.anchors import REACH, priors
from mitoflow.imaging import Array

COORDINATE_WEIGHT = 5.0
EMPTY_WEIGHT = 0.5


def assign(boxes: Array, side: int) -> Array:
    """For each prior: the box's place in the cell, its size in anchors, and 1, 0 or -1.

    The prior of the best shape in a box's cell answers for it (1), and so does every prior of
    like shape near its centre: with one prior to a nucleus, the many around each abnormal nucleus
    drown it out. Those a little farther are left alone (-1), and the rest are empty (0).
    """
    table = priors(side, side)
    targets = np.zeros((len(table), 5), np.float32)
    if not len(boxes):
        return targets
    places = (boxes[:, None, :2] + 0.5) / table[:, 2:3] - table[:, :2]
    # Shapes are compared as if they had one corner.
    shapes = (pad(torch.tensor(sizes), (2, 0)) for sizes in (boxes[:, 2:], table[:, 3:]))
    likeness = box_iou(*shapes).numpy()
    in_cell = ((places >= 0) & (places < 1)).all(-1)
    away = (np.abs(places - 0.5) * table[:, 2:3] / boxes[:, None, 2:]).max(-1)
    targets[((away < 0.4) & (likeness > 0.3)).any(0), 4] = -1
    answering = (away < 0.27) & (likeness > 0.4) & (np.abs(places - 0.5) < REACH / 2).all(-1)
    answering[np.arange(len(boxes)), (likeness * in_cell).argmax(1)] = True
    box, prior = np.nonzero(answering)
    targets[prior, :2] = (places[box, prior] - 0.5) / REACH + 0.5
    targets[prior, 2:4] = boxes[box, 2:] / table[prior, 3:]
    targets[prior, 4] = 1
    return targets


def yolo_loss(outputs: Tensor, targets: Tensor, squared: bool) -> Tensor:
    """`squared` is the paper's equation 1; otherwise YOLOv3's cross-entropy."""
    outputs = outputs.float()
    answering, empty = targets[..., 4] == 1, targets[..., 4] == 0
    found, true, nothing = outputs[answering], targets[answering], outputs[..., 4][empty]
    place = (found[:, :2].sigmoid() - true[:, :2]).square().sum()
    size = ((found[:, 2:4].clamp(max=4) / 2).exp() - true[:, 2:4].sqrt()).square().sum()
    if squared:
        total = COORDINATE_WEIGHT * (place + size) + (1 - found[:, 4:].sigmoid()).square().sum()
        total = total + EMPTY_WEIGHT * nothing.sigmoid().square().sum()
    else:
        total = place + COORDINATE_WEIGHT * size
        total = total + cross_entropy(found[:, 4:], torch.ones_like(found[:, 4:]), reduction="sum")
        total = total + cross_entropy(nothing, torch.zeros_like(nothing), reduction="sum")
    return total / len(outputs)
