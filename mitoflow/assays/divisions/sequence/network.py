"""Two networks that train together: one finds rounded cells, and one follows each through time."""

import torch
from torch import Tensor, nn

from mitoflow.assays.divisions.windows import AFTER, BEFORE
from mitoflow.training.layers import Residual, convolution

FRAMES = BEFORE + 1 + AFTER
LAST_SIDE = 4  # of the features of a sequence


class Finder(nn.Sequential):
    """A halved frame, (N, 1, Y, X), to (N, 4, Y / 4, X / 4).

    For each place: the logit of a rounded cell, its offset in x and y, and its size in octaves.
    """

    def __init__(self, width: int) -> None:
        wide = 2 * width // 3
        super().__init__(
            convolution(1, width // 3, 5, 2),
            convolution(width // 3, wide, 3, 2),
            Residual(wide),
            Residual(wide),
            last := nn.Conv2d(wide, 4, 1),
        )
        last.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0]))  # few places hold a rounded cell


class SequenceNet(nn.Module):
    """(N, frames, Y, X) to the logit of a division, (N,)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        wide, deep = 2 * width // 3, 2 * width
        self.each = nn.Sequential(
            convolution(1, width // 3, 5, 2),
            convolution(width // 3, wide, 3, 2),
            Residual(wide),
            convolution(wide, width, 3, 2),
        )
        self.together = nn.Sequential(
            convolution(width * FRAMES, deep, 1),
            Residual(deep),
            convolution(deep, deep, 3, 2),
            Residual(deep),
            convolution(deep, wide, 1),
            nn.Flatten(),
            nn.Linear(wide * LAST_SIDE**2, 1),
        )

    def forward(self, frames: Tensor) -> Tensor:
        features = self.each(frames.flatten(0, 1)[:, None])
        stacked = features.reshape(-1, features.shape[1] * FRAMES, *features.shape[2:])
        return self.together(stacked.contiguous(memory_format=torch.channels_last))[:, 0]


class Networks(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.finder, self.judge = Finder(width), SequenceNet(width)

    def forward(self, fields: Tensor, sequences: Tensor) -> tuple[Tensor, Tensor]:
        return self.finder(fields), self.judge(sequences)
