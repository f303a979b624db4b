"""Batches of augmented samples. For a GPU, the cores draw them ahead of time."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from mitoflow.imaging import Array
from mitoflow.results.workers import usable_cores

Sampler = Callable[[np.random.Generator], tuple[Array, ...]]


def drawing_processes(device: torch.device) -> int:
    """None for a CPU, whose cores are busy with the network, or where forking is not safe."""
    if device.type == "cpu" or sys.platform != "linux":
        return 0
    return min(torch.get_num_threads(), usable_cores())


def batches(
    sample: Sampler, seed: int, steps: range, places: range, processes: int
) -> Iterable[list[Tensor]]:
    """For each step, the samples at these places of its batch, stacked part by part."""
    drawn = _Steps(sample, seed, places)
    if not processes:
        return map(drawn.__getitem__, steps)
    cv2.setNumThreads(0)  # a forked process would wait for threads that it does not have
    return DataLoader(
        drawn,
        batch_size=None,
        sampler=steps,
        num_workers=processes,
        pin_memory=torch.cuda.is_available(),  # an upload then need not wait for the GPU
        multiprocessing_context="fork",  # they then share the patches, which may be gigabytes
        generator=torch.Generator(),  # or it would draw from the one that dropout uses
    )


@dataclass(frozen=True)
class _Steps(Dataset[list[Tensor]]):
    sample: Sampler
    seed: int
    places: range

    def __getitem__(self, step: int) -> list[Tensor]:
        samples = [
            self.sample(np.random.default_rng([self.seed, step, place])) for place in self.places
        ]
        return [torch.from_numpy(np.stack(part)) for part in zip(*samples, strict=True)]
