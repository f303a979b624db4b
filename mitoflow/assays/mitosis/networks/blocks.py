"""What the networks are made of, and what each of them gives."""

from dataclasses import dataclass, field
from itertools import pairwise

import torch
from torch import Tensor, nn


@dataclass
class Seen:
    """For (N, T, 1, Y, X) frames."""

    logits: Tensor  # (N, T, stages)
    embedding: Tensor  # (N, T, D)
    reconstruction: Tensor | None = None  # logits of the masked centre cell, like the frames
    states: list[Tensor] = field(default_factory=list)  # after the last frame


class StageNet(nn.Module):
    def forward(
        self, frames: Tensor, states: list[Tensor] | None = None, tracking: bool = True
    ) -> Seen:
        raise NotImplementedError


class ConvGru(nn.Module):
    def __init__(self, inputs: int, width: int, normalised: bool = False) -> None:
        super().__init__()
        # What comes from the frames is computed for all of them at once.
        first = nn.Conv2d(inputs, 3 * width, 3, padding=1, bias=not normalised)
        self.from_frame = nn.Sequential(first, *([nn.BatchNorm2d(3 * width)] if normalised else []))
        self.gates = nn.Conv2d(width, 2 * width, 3, padding=1, bias=False)
        self.update = nn.Conv2d(width, width, 3, padding=1, bias=False)
        # At first it passes each frame through, which is far quicker to learn from.
        nn.init.kaiming_normal_(first.weight, nonlinearity="linear")
        nn.init.constant_(self.from_frame[-1].get_parameter("bias")[width : 2 * width], -2)

    def forward(self, features: Tensor, length: int, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """`features` is (N·T, C, Y, X). The state starts at zero."""
        width, outputs = self.update.out_channels, []
        inputs = self.from_frame(features)
        for step in inputs.reshape(-1, length, *inputs.shape[1:]).unbind(1):
            state = torch.zeros_like(step[:, :width]) if state is None else state
            keep, reset = (step[:, width:] + self.gates(state)).sigmoid().chunk(2, 1)
            state = (
                keep * state + (1 - keep) * (step[:, :width] + self.update(reset * state)).tanh()
            )
            outputs.append(state)
        return torch.stack(outputs, 1).flatten(0, 1), outputs[-1]


def enlarging(widths: list[int]) -> nn.Sequential:
    """Transposed convolutions that each double the size."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.ConvTranspose2d(inputs, outputs, 3, 2, 1, 1), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


def by_frame(values: Tensor, length: int) -> Tensor:
    return values.reshape(-1, length, *values.shape[1:])


class OneStep(nn.Module):
    """For export: from a flat frame and state to the logits and the next state."""

    def __init__(self, network: StageNet, side: int) -> None:
        super().__init__()
        self.network, self.side = network.eval(), side
        device = next(network.parameters()).device
        with torch.no_grad():
            states = network(torch.zeros(1, 1, 1, side, side, device=device), None, False).states
        self.shapes = [state.shape[1:] for state in states]
        self.memory = sum(shape.numel() for shape in self.shapes)

    def forward(self, packed: Tensor) -> Tensor:
        frame, *flat = torch.split(
            packed, [self.side**2, *(shape.numel() for shape in self.shapes)], 1
        )
        states = [state.reshape(-1, *shape) for state, shape in zip(flat, self.shapes, strict=True)]
        seen = self.network(frame.reshape(-1, 1, 1, self.side, self.side), states, False)
        return torch.cat([seen.logits[:, 0], *(state.flatten(1) for state in seen.states)], 1)
