"""Training state on disk, as tensors alone, so that loading runs no code."""

from collections import defaultdict
from pathlib import Path
from typing import TypeVar

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from mitoflow.inference.models import WEIGHTS, Model

Network = TypeVar("Network", bound=nn.Module)


def save_weights(network: nn.Module, path: Path) -> None:
    """To fine-tune from. Kernels are kept at half precision, which halves the file."""
    weights = network.state_dict()
    _save(
        {name: value.half() if value.ndim > 1 else value for name, value in weights.items()}, path
    )


def with_weights(network: Network, model: Model | None) -> Network:
    """Without a model to start from, it stays as it is."""
    if model:
        network.load_state_dict(load_file(model.folder / WEIGHTS))
    return network


def save_state(
    path: Path, network: nn.Module, optimisers: list[torch.optim.Optimizer], step: int
) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, slots in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{slot}": value for slot, value in slots.items()}
    _save(tensors | {"step": torch.tensor(step)}, path)


def load_state(path: Path, network: nn.Module, optimisers: list[torch.optim.Optimizer]) -> int:
    """Restore what `save_state` wrote, and return the number of steps done."""
    tensors = load_file(path)
    step = int(tensors.pop("step"))
    owners: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, value in tensors.items():
        owner, name = key.split("/", 1)
        owners[owner][name] = value
    network.load_state_dict(owners["network"])
    for number, optimiser in enumerate(optimisers):
        state: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for key, value in owners[str(number)].items():
            index, slot = key.split("/")
            state[int(index)][slot] = value
        optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(state)})
    return step


def _save(tensors: dict[str, Tensor], path: Path) -> None:
    save_file({name: value.detach().cpu().contiguous() for name, value in tensors.items()}, path)
