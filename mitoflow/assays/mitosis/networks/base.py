"""The paper's base model: a shallow backbone, three ConvGRUs, and a wide classifier."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from mitoflow.assays.mitosis.networks.blocks import ConvGru, Seen, StageNet, by_frame, enlarging


def _plain(*widths: int) -> list[nn.Module]:
    pairs = pairwise(widths)
    return [layer for a, b in pairs for layer in (nn.Conv2d(a, b, 3, padding=1), nn.ReLU())]


class Base(StageNet):
    def __init__(self, classes: int, width: int, side: int) -> None:
        super().__init__()
        self.backbone = nn.Sequential(*_plain(1, width // 4, width // 2, width))
        self.memories = nn.ModuleList(ConvGru(width << max(0, n - 1), width << n) for n in range(3))
        self.tracking = enlarging([4 * width, 2 * width, width, 1])
        self.classifier = nn.Sequential(
            *_plain(4 * width, 8 * width, 16 * width),
            nn.MaxPool2d(2),
            nn.Flatten(),
            nn.Linear(16 * width * (side // 16) ** 2, 4 * width**2),
            nn.ReLU(),
            nn.Linear(4 * width**2, classes),
        )
        for layer in (*self.backbone, *self.classifier):  # torch's own start fades with depth
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)

    def forward(
        self, frames: Tensor, states: list[Tensor] | None = None, tracking: bool = True
    ) -> Seen:
        length, after = frames.shape[1], []
        features = self.backbone(4 * frames.flatten(0, 1) - 1.4)
        for index, memory in enumerate(self.memories):
            pooled = functional.max_pool2d(features, 2)
            features, state = memory(pooled, length, states[index] if states else None)
            after.append(state)
        logits, embedding = self.classifier(features), features.mean((2, 3))
        reconstruction = by_frame(self.tracking(features), length) if tracking else None
        return Seen(by_frame(logits, length), by_frame(embedding, length), reconstruction, after)
