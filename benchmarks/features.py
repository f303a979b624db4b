"""Each feature on a small drawn input and on ten times as much, as a ratio to a plain baseline.

A command is a whole process. Python is one call in a process that has made such a call before.
"""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
import pandas as pd
import tifffile

import mitoflow
from benchmarks import files
from benchmarks.interfaces import DECODE
from benchmarks.models import model_folder
from benchmarks.timing import in_python, seconds_of, timed
from mitoflow.assays.cell_cycle import simulation as cell_cycle
from mitoflow.assays.divisions import simulation as divisions
from mitoflow.assays.mitosis import simulation as mitosis
from mitoflow.assays.morphology import simulation as morphology
from tests.drawing import save
from tests.reviewing import Client, Served

if TYPE_CHECKING:
    from benchmarks.run import Bench

HEADER = "| {} | baseline | command | tenfold | Python | tenfold |\n" + "| --- " * 6 + "|"
SCALES = 1, 10
COPY_TABLES = (
    "import pandas, pathlib; folder = pathlib.Path(sys.argv[1]);"
    "[pandas.read_csv(path).to_csv('copy.csv') for path in folder.glob('*.csv')];"
    "pandas.read_csv(folder / 'conditions.csv').to_excel('copy.xlsx')"
)


@dataclass(frozen=True)
class Times:
    """Seconds at each of `SCALES`."""

    command: list[float]
    python: list[float]


def show(name: str, ours: Times, baseline: str, theirs: Times) -> None:
    pairs = zip([*ours.command, *ours.python], [*theirs.command, *theirs.python], strict=False)
    cells = [f"{mine:.2f} s, {mine / plain:.1f}×" for mine, plain in pairs]
    print(f"| {' | '.join([name, baseline, *cells, '', ''][:6])} |", flush=True)


def analysed(assay: str, inputs: str, **options: Any) -> Times:
    """Paths are within each scale's folder. The command's results stay in `out`."""
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    times = Times([], [])
    for scale in SCALES:
        with chdir(str(scale)):
            for out in ("out", "from Python", "first call"):
                shutil.rmtree(out, ignore_errors=True)
            command = "mitoflow", "predict", assay, inputs, "--out", "out", *flags
            times.command.append(timed(*command).seconds)
            call = partial(mitoflow.predict, assay, inputs, **options)
            if scale == SCALES[0]:
                call("first call")
            times.python.append(seconds_of(partial(call, "from Python")))
    return times


def commanded(seconds: Callable[[], float]) -> Times:
    times = Times([], [])
    for scale in SCALES:
        with chdir(str(scale)):
            times.command.append(seconds())
    return times


def formats() -> None:
    for scale in SCALES:
        files.in_every_format(Path(str(scale)), 3 * scale)
    count = partial(analysed, "micronuclei")
    plain = count("TIFF", dna="1")
    for name in files.FORMATS:
        show(f"3 fields as {name}", count(name, dna="1"), "as TIFF", plain)
    show("3 fields in a LoadData table", count("load_data.csv"), "as TIFF", plain)
    masks = [count("TIFF", dna="1", masks=name) for name in ("GeoJSON", "masks")]
    show("3 masks as GeoJSON", masks[0], "as TIFF", masks[1])


def designs() -> None:
    """Leaves the results of the micronucleus test in `out`."""
    sizes = [files.screen(Path(f"{scale}/screen"), scale) for scale in SCALES]
    count = partial(analysed, "micronuclei", dna="1")
    plain = count("screen/plain.csv")
    for name, sheet, options in [
        ("a workbook with arms", "arms.xlsx", {"control": "DMSO"}),
        ("dose curves", "doses.csv", {"control": "DMSO"}),
        ("those, and a marker", "doses.csv", {"control": "DMSO", "measure": "2"}),
        ("the micronucleus test, with a history", "test.csv", {"history": "screen/history.csv"}),
    ]:
        ours = count(f"screen/{sheet}", **options)
        show(name, ours, f"{sizes[0]} and {sizes[1]} fields without a design", plain)


def decisions(out: str) -> Iterator[dict[str, Any]]:
    """One in each field."""
    for field, nuclei in pd.read_csv(f"{out}/nuclei.csv").groupby("field"):
        yield {"field": field, "number": int(nuclei["nucleus"].iloc[0]), "decision": "irregular"}


def ask(client: Client, path: str, body: dict[str, Any] | None = None) -> bytes:
    status, content = client.ask(path, body)
    assert status == 200, content
    return content


def review(client: Client) -> None:
    for decision in decisions("out"):
        ask(client, "api/decisions", decision)
        ask(client, "api/state")


def audit(client: Client) -> None:
    state = json.loads(ask(client, "api/audit", {"groups": []}))
    for draw in state["waiting"][: len(pd.read_csv("out/fields.csv"))]:
        ask(client, path := f"api/audit/{state['audit']}/{draw}")
        ask(client, path, {"answer": state["choices"][0]})


def served(session: Callable[[Client], None]) -> None:
    """From the server's start until it has brought the tables up to date."""
    with Served("out") as server:
        ask(client := Client(server), server.link)
        session(client)
        server.interrupt()


def imported() -> float:
    results = Path("out").absolute()
    timed("mitoflow", "init", "lab", "--assay", "micronuclei")
    with chdir("lab"):
        return timed("mitoflow", "data", "import", "micronuclei", results).seconds


def revisions() -> None:
    copying = commanded(lambda: in_python(COPY_TABLES, "out").seconds)
    report = commanded(lambda: timed("mitoflow", "report", "out").seconds)
    show("`report`, with its workbook", report, "a copy of its tables by pandas", copying)
    for session in (review, audit):
        name = f"{session.__name__}, as many answers as fields"
        show(name, commanded(partial(seconds_of, partial(served, session))), "`report`", report)
    show("`data import` of that review", commanded(imported), "`report`", report)


def draw(assay: str, folder: Path, scale: int) -> None:
    random = np.random.default_rng(files.FIRST_SEED + scale)
    folder.mkdir(parents=True)
    if assay == "cell_cycle":
        for number in range(2 * scale):
            cell_cycle.write_field(folder / f"{number}.tif", cell_cycle.draw_field(random))
    elif assay == "morphology":
        for number in range(2 * scale):
            cv2.imwrite(str(folder / f"{number}.png"), morphology.draw_image(random).image)
    else:
        if assay == "divisions":
            frames = divisions.culture(random, 16 * scale, (256, 320), 0.02).frames
        else:
            frames = mitosis.culture(random).frames
            frames = np.concatenate([frames, frames[::-1]] * scale)[: 12 * scale]
        for number, frame in enumerate(frames):
            save(folder / f"t{number:03}.tif", frame)


def decode(folder: Path) -> None:
    for path in folder.iterdir():
        tifffile.imread(path) if path.suffix == ".tif" else cv2.imread(str(path), -1)


def assays() -> None:
    for assay, size, options in [
        ("divisions", "16 frames", {"interval": divisions.INTERVAL}),
        ("mitosis", "12 frames", {"interval": 5}),
        ("cell_cycle", "2 fields", {}),
        ("morphology", "2 images", {}),
    ]:
        folders = [Path(str(scale), assay) for scale in SCALES]
        for scale, folder in zip(SCALES, folders, strict=True):
            draw(assay, folder, scale)
        decoding = Times(
            [in_python(DECODE, folder).seconds for folder in folders],
            [seconds_of(partial(decode, folder)) for folder in folders],
        )
        ours = analysed(assay, assay, model=model_folder(assay, Path.cwd()), **options)
        show(f"`{assay}`, {size}", ours, "decoding", decoding)


def run(bench: "Bench") -> None:
    formats()
    designs()
    revisions()
    assays()
