"""Timing a command, and printing a row of the table."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mitoflow.learning.loop import Task
from mitoflow.learning.models import SIMULATED, Model, open_model, seal

MITOFLOW = str(Path(sys.executable).with_name("mitoflow"))
# A child's peak memory starts from its parent's, so a small process starts the command.
LAUNCHER = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def timed(command: Sequence[object]) -> tuple[float, float]:
    """Seconds, and the peak memory of the largest process in MB."""
    seconds, peak = subprocess.check_output(
        [sys.executable, "-c", LAUNCHER, *map(str, command)]
    ).split()
    return float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 1e3)


def row(name: str, seconds: float, megabytes: float | None = None, remark: str = "") -> None:
    memory = f"{megabytes:,.0f} MB" if megabytes else ""
    print(f"| {name} | {seconds:.3g} s | {memory} | {remark} |", flush=True)


def predict(assay: str, source: Path, *options: object) -> tuple[float, float]:
    out = source.parent / "out"
    shutil.rmtree(out, ignore_errors=True)
    return timed([MITOFLOW, "predict", assay, source, "--out", out, *options])


def sealed(folder: Path, assay: str, method: str, task: Task, network: Any) -> Model:
    folder.mkdir()
    facts = {"assay": assay, "method": method, "data": {"datasets": [SIMULATED]}}
    seal(folder, facts | task.export(network.eval(), folder))
    return open_model(folder)
