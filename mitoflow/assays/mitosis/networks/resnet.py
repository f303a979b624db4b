"""ResNet18 for single frames, and with ConvGRUs between its blocks."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.resnet import BasicBlock, ResNet

from mitoflow.assays.mitosis.networks.blocks import ConvGru, Seen, StageNet, by_frame, enlarging
from mitoflow.errors import MitoflowError
from mitoflow.training.layers import convolution

IMAGENET_MEAN, IMAGENET_DEVIATION = 0.449, 0.226


class Resnet18(ResNet):  # type: ignore[misc]
    """torchvision's, without its classifier. The published one has a `width` of 64."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(BasicBlock, [2, 2, 2, 2])
        del self.fc

    def _make_layer(self, block: type, planes: int, *args: Any, **keywords: Any) -> nn.Sequential:
        if planes == 64:  # the first stage, which follows the stem
            self.inplanes, self.bn1 = self.width, nn.BatchNorm2d(self.width)
            self.conv1 = nn.Conv2d(3, self.width, 7, 2, 3, bias=False)
        return super()._make_layer(block, planes * self.width // 64, *args, **keywords)

    def stem(self, frames: Tensor) -> Tensor:
        grey = (frames.flatten(0, 1) - IMAGENET_MEAN) / IMAGENET_DEVIATION
        colour = grey.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
        return self.maxpool(self.relu(self.bn1(self.conv1(colour))))

    def level(self, number: int) -> nn.Module:
        return self.get_submodule(f"layer{number}")

    def load_published(self, source: str) -> None:
        from huggingface_hub import hf_hub_download

        try:
            path = (
                source if Path(source).is_file() else hf_hub_download(source, "model.safetensors")
            )
            self.load_state_dict({k: v for k, v in load_file(path).items() if k[:3] != "fc."})
        except Exception as error:  # the hub, the file and torch each have their own types
            cause = str(error).strip().splitlines()[0]
            raise MitoflowError(f"train.pretrained: {source} cannot be used: {cause}") from None


class PerFrame(StageNet):
    def __init__(self, classes: int, width: int, side: int) -> None:
        super().__init__()
        self.resnet, self.head = Resnet18(width), nn.Linear(8 * width, classes)

    def forward(
        self, frames: Tensor, states: list[Tensor] | None = None, tracking: bool = True
    ) -> Seen:
        features = self.resnet.stem(frames)
        for number in range(1, 5):
            features = self.resnet.level(number)(features)
        embedding = by_frame(features.mean((2, 3)), frames.shape[1])
        return Seen(self.head(embedding), embedding)


class TimeEncoded(StageNet):
    def __init__(self, classes: int, width: int, side: int) -> None:
        super().__init__()
        self.resnet = Resnet18(width)
        self.memories = nn.ModuleList(ConvGru(width << n, width << n, True) for n in (1, 2, 3))
        self.tracking = enlarging([8 * width, 4 * width, 2 * width, width, 3])
        self.classifier = nn.Sequential(
            convolution(8 * width, 16 * width),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Linear(16 * width * (side // 64) ** 2, 16 * width),
            nn.ReLU(),
            nn.Linear(16 * width, classes),
        )

    def forward(
        self, frames: Tensor, states: list[Tensor] | None = None, tracking: bool = True
    ) -> Seen:
        length, after = frames.shape[1], []
        features = self.resnet.level(1)(self.resnet.stem(frames))
        for index, memory in enumerate(self.memories):
            features = self.resnet.level(index + 2)(features)
            features, state = memory(features, length, states[index] if states else None)
            after.append(state)
        logits, embedding = self.classifier(features), features.mean((2, 3))
        seen = Seen(by_frame(logits, length), by_frame(embedding, length), None, after)
        if tracking:  # four doublings reach half the size
            half = self.tracking(features).mean(1, keepdim=True)
            seen.reconstruction = by_frame(functional.interpolate(half, scale_factor=2.0), length)
        return seen
