"""Each frame is read by the same few layers; the rest see all frames together."""

import torch
from torch import Tensor, nn

from mitoflow.assays.divisions.windows import AFTER, BEFORE
from mitoflow.training.layers import Residual, convolution

FRAMES, FEATURES = BEFORE + 1 + AFTER, 16


class SequenceNet(nn.Module):
    """(N, frames, Y, X) to the logit of a division, (N,)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.each = nn.Sequential(
            convolution(1, 8, 5, 3), convolution(8, FEATURES, 3, 2), Residual(FEATURES)
        )
        deep = 4 * width // 3
        self.together = nn.Sequential(
            convolution(FEATURES * FRAMES, width, 1),
            Residual(width),
            convolution(width, deep, 3, 2),
            Residual(deep),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(deep, 1),
        )

    def forward(self, frames: Tensor) -> Tensor:
        features = self.each(frames.flatten(0, 1)[:, None])
        stacked = features.reshape(-1, FEATURES * FRAMES, *features.shape[2:])
        return self.together(stacked.contiguous(memory_format=torch.channels_last))[:, 0]
