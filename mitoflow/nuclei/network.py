"""A small U-Net that works at a half or a quarter of the resolution and unfolds its answer."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from mitoflow.nuclei.maps import MAPS, STRIDE
from mitoflow.nuclei.settings import NetworkSize
from mitoflow.training.layers import Residual, convolution


class NucleusNet(nn.Module):
    """(N, 1, Y, X) to the logits of `maps.MAPS`, (N, 3, Y, X). Y and X are multiples of 16.

    Its coarsest level is always at a sixteenth, so three `widths` leave out the finest of four.
    """

    def __init__(self, widths: Sequence[int], depth: int) -> None:
        super().__init__()
        self.fold = STRIDE >> (len(widths) - 1)
        self.stem = nn.Sequential(
            convolution(1, widths[0], self.fold + 4, self.fold), convolution(widths[0], widths[0])
        )
        self.down = nn.ModuleList(
            nn.Sequential(
                convolution(fine, coarse, 3, 2), *(Residual(coarse) for _ in range(depth))
            )
            for fine, coarse in pairwise(widths)
        )
        self.narrow = nn.ModuleList(
            convolution(coarse, fine, 1) for fine, coarse in pairwise(widths)
        )
        self.merge = nn.ModuleList(convolution(fine, fine) for fine in widths[:-1])
        self.head = nn.Conv2d(widths[0], self.fold**2 * len(MAPS), 3, padding=1)
        nn.init.constant_(self.head.bias, -3)  # type: ignore[arg-type]

    def forward(self, image: Tensor) -> Tensor:
        levels = [self.stem(image)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for level in reversed(range(len(levels))):
            enlarged = functional.interpolate(self.narrow[level](features), scale_factor=2.0)
            features = self.merge[level](levels[level] + enlarged)
        return functional.pixel_shuffle(self.head(features), self.fold)


class SegmenterNet(nn.Module):
    """The network for the whole field and, if there is one, that for the second look."""

    def __init__(self, sizes: Sequence[NetworkSize]) -> None:
        super().__init__()
        self.looks = nn.ModuleList(NucleusNet(size.widths, size.depth) for size in sizes)

    def forward(self, *images: Tensor) -> list[Tensor]:
        return [look(image) for look, image in zip(self.looks, images, strict=True)]
