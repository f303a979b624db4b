"""Counting and training on a GPU, beside the same machine's cores."""

import time
from typing import TYPE_CHECKING

import onnxruntime
import pandas as pd
import torch

from benchmarks.interfaces import INPUTS, linked
from benchmarks.timing import Timing, into_fresh, row
from mitoflow.inference.runtime import CUDA
from mitoflow.nuclei.network import NucleusNet
from mitoflow.training.devices import reduced_precision

if TYPE_CHECKING:
    from benchmarks.run import Bench

CASES = [("segment", 120, 2), ("segment", 120, None), ("clsa", 36, 2)]  # method, fields, cores


def run(bench: "Bench") -> None:
    if CUDA not in onnxruntime.get_available_providers() or not torch.cuda.is_available():
        print("\nThere is no GPU here, or no onnxruntime-gpu.")
        return
    sources = sorted(set(INPUTS["micronuclei"][0](bench.work)))
    for method, fields, cores in CASES:
        images = linked(bench.work / f"{method}-{cores}", sources, fields)
        options = ["--method", method, *(["--workers", cores] if cores else [])]
        gpu, cpu = (
            into_fresh(bench.work / device, "count", images, "--device", device, *options)
            for device in ("cuda", "cpu")
        )
        row(f"{fields} fields, `{method}`, {cores or 'all'} cores", gpu, "without the GPU", cpu)
        counts = [pd.read_csv(bench.work / device / "fields.csv") for device in ("cuda", "cpu")]
        totals = [table[["nuclei", "micronucleated"]].sum().to_dict() for table in counts]
        print(f"| | | | counted on the GPU: {totals[0]}; without: {totals[1]} | | |")
    row("50 training steps of the second look", _steps("cuda"), "without the GPU", _steps("cpu"))


def _steps(kind: str) -> Timing:
    """Forward and backward alone. Drawing the samples is left to the cores on either."""
    device = torch.device(kind)
    network = NucleusNet([32, 48, 64, 96], 2).to(device, memory_format=torch.channels_last)
    images, precision = torch.rand(16, 1, 128, 128, device=device), reduced_precision(device)
    for steps in (5, 50):
        start = time.perf_counter()
        for _ in range(steps):
            with torch.autocast(kind, precision, enabled=precision is not None):
                loss = network(images).mean()
            loss.backward()
        loss.item()  # waits for the device
    return Timing(time.perf_counter() - start)
