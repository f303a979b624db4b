"""Times `count` through the command line and from Python, beside a peer in the same run."""

import argparse
import os
import platform
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import tifffile

import mitoflow
from mitoflow.batch.workers import usable_cores
from mitoflow.datasets.catalogue import CATALOGUE, fetch

MITOFLOW = str(Path(sys.executable).with_name("mitoflow"))
CASES = ("batch", "field", "memory", "scan")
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


def count(source: Path, *options: str) -> tuple[float, float]:
    out = source.parent / "out"
    shutil.rmtree(out, ignore_errors=True)
    return timed([MITOFLOW, "count", source, "--out", out, *options])


def row(name: str, seconds: float, megabytes: float | None = None, remark: str = "") -> None:
    memory = f"{megabytes:,.0f} MB" if megabytes else ""
    print(f"| {name} | {seconds:.3g} s | {memory} | {remark} |", flush=True)


def plate(folder: Path, sources: Sequence[Path], fields: int) -> Path:
    folder.mkdir()
    for number in range(fields):
        os.link(sources[number % len(sources)], folder / f"field{number:04}.png")
    return folder


def batch(work: Path, sources: Sequence[Path], peer: str | None) -> None:
    images = plate(work / "batch", sources, 120)
    against = None
    if peer:
        against, _ = timed(
            [part.format(images=images, out=work / "peer") for part in shlex.split(peer)]
        )
        row("120 fields, the peer", against)
    for method in ("segment", "clsa"):
        seconds, memory = count(images, "--method", method)
        row(
            f"120 fields, `{method}`",
            seconds,
            memory,
            f"{against / seconds:.1f} times the peer" if against else "",
        )
    start = time.perf_counter()
    mitoflow.count(images)
    row("120 fields, `mitoflow.count`, nothing written", time.perf_counter() - start)


def field(work: Path, sources: Sequence[Path]) -> None:
    row("one field, cold start", *min(count(sources[0]) for _ in range(3)))
    row("`--help`", *min(timed([MITOFLOW, "--help"]) for _ in range(3)))
    (work / "wide").mkdir()
    for number, source in enumerate(sources):
        wide = np.pad(
            cv2.imread(str(source), cv2.IMREAD_GRAYSCALE)[:1024], ((0, 0), (0, 280)), "reflect"
        )
        tifffile.imwrite(work / "wide" / f"{number}.tif", wide)
    for method in ("segment", "clsa"):
        seconds, memory = count(work / "wide", "--method", method)
        row(
            f"a 1360x1024 field among {len(sources)}, `{method}`",
            seconds / len(sources),
            memory,
            "start-up included",
        )
        alone = []
        for number in range(0, len(sources), 4):
            start = time.perf_counter()
            mitoflow.count(work / "wide" / f"{number}.tif", method=method)
            alone.append(time.perf_counter() - start)
        row(
            f"a 1360x1024 field alone, `mitoflow.count`, `{method}`",
            statistics.median(alone),
            None,
            "with loading the model and finding the scale",
        )


def memory(work: Path, sources: Sequence[Path]) -> None:
    seconds, peak = count(plate(work / "large", sources, 2000))
    row(
        "2,000 fields",
        seconds,
        peak,
        f"report.html is {(work / 'out/report.html').stat().st_size / 1e6:.0f} MB",
    )
    row("`mitoflow report` on those", *timed([MITOFLOW, "report", work / "out"]))


def scan(work: Path, sources: Sequence[Path]) -> None:
    image = cv2.imread(str(sources[0]), cv2.IMREAD_GRAYSCALE)[:1000, :1000].astype(np.uint16)
    tifffile.imwrite(work / "scan.tif", np.tile(image, (20, 20)))
    seconds, peak = count(work / "scan.tif")
    nuclei = pd.read_csv(work / "out/fields.csv")["nuclei"][0]
    row("a 20,000x20,000 scan, 16 bits", seconds, peak, f"{nuclei:,} nuclei")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="a command that counts the folder {images} into {out}")
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work, before = Path(scratch), Path.cwd()
        fetch(CATALOGUE["lincs"], work / "lincs")
        sources = sorted((work / "lincs").rglob("*ch1*.png"))
        print(f"{usable_cores()} cores, {platform.machine()}, mitoflow {mitoflow.__version__}\n")
        print("| case | time | peak memory | |\n| --- | --- | --- | --- |")
        os.chdir(work)  # out of any workspace, so that the shipped weights are used
        if "batch" in arguments.only:
            batch(work, sources, arguments.peer)
        for case in (field, memory, scan):
            if case.__name__ in arguments.only:
                case(work, sources)
        os.chdir(before)


if __name__ == "__main__":
    main()
