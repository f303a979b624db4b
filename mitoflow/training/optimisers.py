"""Optimisers and learning-rate schedules."""

import inspect
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from mitoflow.training.settings import OptimiserName, ScheduleName

WARM_UP = 0.03


class Muon(torch.optim.Optimizer):
    """Momentum whose update is orthogonalised (Jordan et al. 2024), for hidden convolutions.

    torch's own takes only matrices, and computes in bfloat16 on processors that lack it.
    """

    def __init__(self, kernels: list[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 0.1)
                update = _orthogonalise(kernel.grad.lerp(momentum, 0.9).flatten(1))
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                # Scaled to the size of an AdamW step, so that one learning rate serves both.
                size = 0.2 * max(update.shape) ** 0.5
                kernel.sub_(update.view(kernel.shape), alpha=group["lr"] * size)


def _orthogonalise(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):  # Newton-Schulz iterations
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix


@cache
def _eager(kind: type[torch.optim.Optimizer]) -> Any:
    """The optimiser without its wrappers for `torch.compile`, whose import takes a second."""
    names = "add_param_group", "zero_grad", "state_dict", "load_state_dict"
    methods = {name: inspect.unwrap(getattr(kind, name)) for name in names}
    methods["step"] = torch.no_grad()(inspect.unwrap(kind.step))
    return type(kind.__name__, (kind,), methods)


def make_optimisers(
    name: OptimiserName, network: nn.Module, rate: float, weight_decay: float
) -> list[torch.optim.Optimizer]:
    if name == "sgd":
        return [_eager(torch.optim.SGD)(network.parameters(), rate, 0.9, weight_decay=weight_decay)]
    if name == "adagrad":
        return [_eager(torch.optim.Adagrad)(network.parameters(), rate, weight_decay=weight_decay)]
    if name == "rmsprop":  # with the constants of Keras
        return [_eager(torch.optim.RMSprop)(network.parameters(), rate, 0.9, 1e-7, weight_decay)]
    if name == "adamw":
        return [_eager(torch.optim.AdamW)(network.parameters(), rate, weight_decay=weight_decay)]
    # A convolution without bias feeds a normalisation; output layers have one and stay with AdamW.
    kernels = [
        layer.weight
        for layer in network.modules()
        if isinstance(layer, nn.Conv2d) and layer.bias is None and layer.in_channels > 1
        if layer.weight.requires_grad
    ]
    hidden = {id(kernel) for kernel in kernels}
    rest = [weight for weight in network.parameters() if id(weight) not in hidden]
    return [
        _eager(Muon)(kernels, rate, weight_decay),
        _eager(torch.optim.AdamW)(rest, rate, weight_decay=0),
    ]


def rate_factor(schedule: ScheduleName, progress: float) -> float:
    """The share of the learning rate in force at `progress`, which runs from 0 to 1."""
    if schedule in ("constant", "quarter"):  # the second drops to a tenth after the first quarter
        return 0.1 if schedule == "quarter" and progress >= 0.25 else 1.0
    warmth = min(1.0, progress / WARM_UP)
    if schedule == "step":  # Darknet's policy
        return warmth * 0.1 ** ((progress >= 0.8) + (progress >= 0.9))
    return warmth * min(1.0, (1 - progress) / 0.7)
