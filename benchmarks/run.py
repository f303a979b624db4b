"""Times mitoflow as its users call it. Every row has a peer or a baseline from the same run."""

import argparse
import os
import platform
import sys
import tempfile
from contextlib import chdir
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import mitoflow
from benchmarks import timing
from mitoflow.assays.contract import assay_names
from mitoflow.results.workers import usable_cores

PARTS = (
    "pipeline",
    "interfaces",
    "features",
    "served",
    "commands",
    "planning",
    "driver",
    "report",
    "review",
    "screen",
    *assay_names(),
    "search",
    "gpu",
)


@dataclass(frozen=True)
class Bench:
    work: Path  # empty, and out of any workspace
    lab: Path  # the workspace that `pipeline` trains, and whose models later parts use
    peer: str | None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="a command that counts the folder {images} into {out}")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--lab", type=Path, help="where to keep the trained workspace, or find it")
    parser.add_argument("--cpu", action="store_true", help="time commands by user and system time")
    arguments = parser.parse_args()
    timing.by_cpu = arguments.cpu
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):  # a lab's own servers are left alone
        os.environ.pop(name, None)
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    print(f"{usable_cores()} cores, {platform.machine()}, mitoflow {mitoflow.__version__}")
    with tempfile.TemporaryDirectory() as kept:
        lab, parts = (arguments.lab or Path(kept, "lab")).absolute(), list(arguments.only)
        if {"served", "commands"} & set(parts) and not lab.exists():
            parts = list(dict.fromkeys(["pipeline", *parts]))
        for part in parts:
            module = import_module(f"benchmarks.{part}")
            print(f"\n{getattr(module, 'HEADER', timing.HEADER).format(part)}")
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                module.run(Bench(Path(scratch), lab, arguments.peer))


if __name__ == "__main__":
    main()
