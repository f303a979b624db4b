"""The default network, the paper's, and Grad-CAM for both."""

import torch
from torch import Tensor, nn

from mitoflow.training.layers import Residual, convolution

STEM_SIDE = 20  # the default's first layer brings any crop to about this size


class CellNet(nn.Module):
    """(N, C, Y, X) to a logit for each class, and one more number: the marker's level."""

    body: nn.Module
    head: nn.Sequential

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.body(images))

    def importance(self, maps: Tensor) -> Tensor:
        """(N or 1, outputs, K): each output's gradient, averaged over each of the last maps.

        It is written out, so that an exported graph can give it without torch.
        """
        raise NotImplementedError


class Slim(CellNet):
    def __init__(self, channels: int, classes: int, side: int, width: int) -> None:
        super().__init__()
        stride = max(1, min(4, round(side / STEM_SIDE)))
        self.body = nn.Sequential(
            convolution(channels, width, 2 + stride if stride != 3 else 5, stride),
            *([Residual(width)] if side // stride < 1.4 * STEM_SIDE else []),
            convolution(width, 2 * width, 3, 2),
            Residual(2 * width),
            convolution(2 * width, 3 * width, 3, 2),
            Residual(3 * width),
        )
        self.last = nn.Linear(3 * width, classes + 1)
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())

    def forward(self, images: Tensor) -> Tensor:
        return self.last(super().forward(images))

    def importance(self, maps: Tensor) -> Tensor:
        return self.last.weight[None] / (maps.shape[2] * maps.shape[3])


class Published(CellNet):
    def __init__(
        self, channels: int, classes: int, side: int, depth: int, kernels: int, dropout: float
    ) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for level in range(depth + 1):
            layers += [nn.Conv2d(channels, kernels << level, 3, padding=1), nn.ReLU()]
            layers += [nn.MaxPool2d(2, ceil_mode=True)]
            channels, side = kernels << level, -(-side // 2)
        self.body, self.maps = nn.Sequential(*layers), channels
        self.head = nn.Sequential(
            nn.Flatten(),
            nn.Linear(channels * side**2, 2 * channels),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(2 * channels, classes + 1),
        )

    def importance(self, maps: Tensor) -> Tensor:
        first, last = (self.head[index].get_parameter("weight") for index in (1, 4))
        active = (self.head[:2](maps) > 0).float()
        return (last * active[:, None]) @ first.reshape(first.shape[0], self.maps, -1).mean(2)


class GradCam(nn.Module):
    """(N, C, Y, X) to (N, classes, y, x), from the last maps before the dense layers."""

    def __init__(self, network: CellNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        maps = self.network.body(images)
        weights = self.network.importance(maps)[:, :-1]
        # Softmax ignores what all classes share, so only a class's lead over the others counts.
        weights = weights - weights.mean(1, keepdim=True)
        return torch.relu(weights @ maps.flatten(2)).reshape(-1, weights.shape[1], *maps.shape[2:])
