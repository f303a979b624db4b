"""A small network for single frames. Time is left to the graph of stages."""

from torch import Tensor, nn

from mitoflow.assays.mitosis.networks.blocks import Seen, StageNet, by_frame
from mitoflow.training.layers import Residual, convolution


class Centred(StageNet):
    """It is not pooled, so that it tells the nucleus at the centre from its neighbours."""

    def __init__(self, classes: int, width: int, side: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            convolution(1, width, 4, 2),
            convolution(width, 2 * width, 3, 2),
            Residual(2 * width),
            convolution(2 * width, 4 * width, 3, 2),
            Residual(4 * width),
            convolution(4 * width, 4 * width, 3, 2),
            Residual(4 * width),
            nn.Conv2d(4 * width, 6 * width, side // 16),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.head = nn.Linear(6 * width, classes)

    def forward(
        self, frames: Tensor, states: list[Tensor] | None = None, tracking: bool = True
    ) -> Seen:
        embedding = by_frame(self.body(frames.flatten(0, 1)), frames.shape[1])
        return Seen(self.head(embedding), embedding)
