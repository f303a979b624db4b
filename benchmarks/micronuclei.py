"""`count` through the command line and from Python, beside a peer."""

import os
import shlex
import shutil
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import tifffile

import mitoflow
from benchmarks.timing import MITOFLOW, row, timed
from mitoflow.datasets.catalogue import CATALOGUE, fetch


def count(source: Path, *options: str) -> tuple[float, float]:
    out = source.parent / "out"
    shutil.rmtree(out, ignore_errors=True)
    return timed([MITOFLOW, "count", source, "--out", out, *options])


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


def run(work: Path, peer: str | None) -> None:
    fetch(CATALOGUE["lincs"], work / "lincs")
    sources = sorted((work / "lincs").rglob("*ch1*.png"))
    batch(work, sources, peer)
    for case in (field, memory, scan):
        case(work, sources)
