"""YOLOv3 (Redmon and Farhadi 2018): a Darknet backbone, and heads at three scales."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from mitoflow.assays.micronuclei.clsa.anchors import OUTPUTS


@dataclass(frozen=True)
class Size:
    widths: tuple[int, ...]  # at strides 2, 4, 8, 16 and 32
    blocks: tuple[int, ...]
    stem: int | None  # channels of a first layer at full resolution
    head_pairs: int


SIZES = {
    "paper": Size((64, 128, 256, 512, 1024), (1, 2, 8, 8, 4), stem=32, head_pairs=2),
    "slim": Size((16, 32, 64, 96, 96), (0, 1, 2, 2, 0), stem=None, head_pairs=1),
}


def layer(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(0.1, inplace=True),
    )


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(layer(width, width // 2, 1), layer(width // 2, width, 3))

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


class Head(nn.Module):
    def __init__(self, inputs: int, width: int, pairs: int) -> None:
        super().__init__()
        half = width // 2
        repeated = (
            part for _ in range(pairs) for part in (layer(half, width, 3), layer(width, half, 1))
        )
        self.neck = nn.Sequential(layer(inputs, half, 1), *repeated)
        predict = nn.Conv2d(width, 3 * OUTPUTS, 1)
        assert predict.bias is not None
        predict.bias.data[4::OUTPUTS] = -5  # nearly every prior is empty
        self.predict = nn.Sequential(layer(half, width, 3), predict)


class Yolo(nn.Module):
    """(N, 1, Y, X) to (N, priors, 6), in the order of `anchors.priors`."""

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.stem = layer(1, size.stem, 3) if size.stem else nn.Identity()
        inputs = (size.stem or 1, *size.widths[:-1])
        self.stages = nn.ModuleList(
            nn.Sequential(layer(before, width, 3, 2), *(Block(width) for _ in range(blocks)))
            for before, width, blocks in zip(inputs, size.widths, size.blocks, strict=True)
        )
        fine, middle, coarse = size.widths[2:]
        self.heads = nn.ModuleList(
            Head(width + routed // 4, width, size.head_pairs)
            for width, routed in ((coarse, 0), (middle, coarse), (fine, middle))
        )
        self.routes = nn.ModuleList(layer(width // 2, width // 4, 1) for width in (coarse, middle))

    def forward(self, image: Tensor) -> Tensor:
        levels = [self.stem(image)]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        outputs, features = [], levels.pop()
        for index, head in enumerate(self.heads):
            assert isinstance(head, Head)
            features = head.neck(features)
            grid = head.predict(features).permute(0, 2, 3, 1)
            outputs.append(grid.reshape(image.shape[0], -1, OUTPUTS))
            if index < len(self.routes):
                enlarged = functional.interpolate(self.routes[index](features), scale_factor=2.0)
                features = torch.cat([enlarged, levels.pop()], 1)
        return torch.cat(outputs[::-1], 1)
