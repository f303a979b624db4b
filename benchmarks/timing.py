"""Timing a command beside its baseline, and printing a row of the table."""

import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mitoflow.inference.models import SIMULATED, Model, open_model, seal
from mitoflow.training.loop import Task

HEADER = "| {} | time | peak memory | baseline | its time | ratio |\n" + "| --- " * 6 + "|"
# A child's peak memory starts from its parent's, so a small process starts the command.
LAUNCHER = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "ended = subprocess.run(sys.argv[1:], capture_output=True, text=True);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss);"
    "sys.exit(ended.stderr or 1 if ended.returncode else 0)"
)
by_cpu = False  # whether commands are timed by the cores' time, which a busy machine alters less


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float | None = None  # at its peak, of the largest process


def timed(*command: object) -> Timing:
    launched = [sys.executable, "-c", LAUNCHER, *map(str, command)]
    wall, cpu, peak = map(float, subprocess.check_output(launched).split())
    return Timing(cpu if by_cpu else wall, peak / (1e6 if sys.platform == "darwin" else 1e3))


def seconds_of(call: Callable[[], object]) -> float:
    """In this process, with any that the call starts and waits for."""

    def now() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = time.process_time() + children.ru_utime + children.ru_stime
        return cpu if by_cpu else time.perf_counter()

    start = now()
    call()
    return now() - start


def in_python(script: str, *arguments: object) -> Timing:
    """In a new process, so that imports and memory count as they do for a command."""
    return timed(sys.executable, "-c", f"import sys; {script}", *arguments)


def into_fresh(out: Path, *arguments: object) -> Timing:
    shutil.rmtree(out, ignore_errors=True)
    return timed("mitoflow", *arguments, "--out", out)


def row(name: str, ours: Timing, baseline: str, theirs: Timing) -> None:
    memory = f"{ours.megabytes:,.0f} MB" if ours.megabytes else ""
    ratio = ours.seconds / theirs.seconds
    verdict = f"{ratio:.1f}× as long" if ratio >= 1 else f"**{1 / ratio:.1f}× as fast**"
    times = [
        f"{seconds:.{0 if seconds >= 100 else 1 if seconds >= 1 else 2}f} s"
        for seconds in (ours.seconds, theirs.seconds)
    ]
    print(f"| {name} | {times[0]} | {memory} | {baseline} | {times[1]} | {verdict} |", flush=True)


def sealed(folder: Path, assay: str, method: str, task: Task, network: Any) -> Model:
    folder.mkdir()
    metadata = {"assay": assay, "method": method, "data": {"datasets": [SIMULATED]}}
    seal(folder, metadata | task.export(network.eval(), folder))
    return open_model(folder)
