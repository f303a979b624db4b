"""The default: a small network for single frames. Time is left to the graph of stages."""

from torch import Tensor, nn

from mitoflow.assays.mitosis.networks.blocks import Seen, StageNet, by_frame
from mitoflow.training.layers import Residual, convolution


class Slim(StageNet):
    def __init__(self, classes: int, width: int, side: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [convolution(1, width, 4, 2)]
        for level in (1, 2, 3):
            wider = (level + 1) * width
            layers += [convolution(level * width, wider, 3, 2), Residual(wider)]
        self.body, self.head = nn.Sequential(*layers), nn.Linear(4 * width, classes)

    def forward(
        self, frames: Tensor, states: list[Tensor] | None = None, tracking: bool = True
    ) -> Seen:
        embedding = by_frame(self.body(frames.flatten(0, 1)).mean((2, 3)), frames.shape[1])
        return Seen(self.head(embedding), embedding)
