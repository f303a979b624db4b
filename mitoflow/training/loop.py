"""The loop that trains every network: one process or many, CPU or GPU."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel

from mitoflow.imaging import Array
from mitoflow.training.batches import batches, drawing_processes
from mitoflow.training.checkpoints import load_state, save_state
from mitoflow.training.devices import default_device, reduced_precision
from mitoflow.training.optimisers import make_optimisers, rate_factor
from mitoflow.training.settings import LoopSettings


class Task(Protocol):
    """What a method supplies to be trained."""

    def network(self) -> nn.Module: ...

    def sample(self, random: np.random.Generator) -> tuple[Array, ...]:
        """One augmented example: the network's input, then whatever `loss` needs."""

    def loss(self, network: nn.Module, *batch: Tensor) -> Tensor: ...

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Scores on validation data, with `score` the one to maximise."""

    def export(self, network: nn.Module, folder: Path) -> dict[str, Any]:
        """Write the model's files; return what goes in its description, with `validation`."""


@dataclass(frozen=True)
class Progress:
    step: int
    metrics: dict[str, float]
    network: nn.Module
    save: Callable[[Path], None]


def fit(
    task: Task,
    settings: LoopSettings,
    resume: Path | None = None,
    device: torch.device | None = None,
) -> Iterator[Progress]:
    """Train, yielding at each report. In a torch process group, each rank takes a shard.

    A sample depends only on the seed, the step and its place in the batch. So the data are the
    same for any number of workers, and a resumed run continues exactly.
    """
    device = device or default_device()
    shared = distributed.is_available() and distributed.is_initialized()
    rank, workers = (distributed.get_rank(), distributed.get_world_size()) if shared else (0, 1)

    torch.manual_seed(settings.seed)
    network = task.network().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    rate = settings.learning_rate * (settings.fine_tuning_rate if settings.start_from else 1)
    optimisers = make_optimisers(settings.optimiser, network, rate, settings.weight_decay)
    done = load_state(resume, network, optimisers) if resume else 0
    trained = DistributedDataParallel(network) if workers > 1 else network
    precision = reduced_precision(device)
    scaler = torch.GradScaler(device.type, enabled=precision == torch.float16)
    reports = {-(-settings.steps * (n + 1) // settings.reports) for n in range(settings.reports)}

    losses = []
    steps, places = range(done + 1, settings.steps + 1), range(rank, settings.batch, workers)
    drawn = batches(task.sample, settings.seed, steps, places, drawing_processes(device))
    for step, parts in zip(steps, drawn, strict=True):
        batch = [part.to(device, non_blocking=True) for part in parts]
        with torch.autocast(device.type, precision, enabled=precision is not None):
            loss = task.loss(trained, *batch)
        scaler.scale(loss).backward()  # type: ignore[no-untyped-call]

        factor = rate_factor(settings.schedule, (step - 0.5) / settings.steps)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = rate * factor
            scaler.step(optimiser)
            optimiser.zero_grad()
        scaler.update()
        losses.append(loss.detach())

        if step in reports:
            network.eval()
            with torch.no_grad():
                metrics = task.validate(network) if rank == 0 else {}
            metrics["loss"] = float(torch.stack(losses).mean())
            save = partial(save_state, network=network, optimisers=optimisers, step=step)
            yield Progress(step, metrics, network, save)
            network.train()
            losses.clear()
