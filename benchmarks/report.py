"""Opening the report of 2,000 fields in Chromium, beside that of the few they are cloned from."""

import shutil
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from playwright.sync_api import Browser, sync_playwright

import mitoflow
from benchmarks.cloning import clone_screen
from benchmarks.interfaces import INPUTS
from benchmarks.timing import Timing, row
from mitoflow.reports import links
from mitoflow.storage import read_json

if TYPE_CHECKING:
    from benchmarks.run import Bench

FIELDS, REPEATS = 2000, 5
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
# Until the element is there and a frame with it has been painted.
SHOWN = """async ([address, selector]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const start = address ? performance.now() : 0;
  if (address) location.hash = address;
  while (!document.querySelector(selector)) await frame();
  await frame();
  await frame();
  return (performance.now() - start) / 1000;
}"""


def timings(browser: Browser, results: Path) -> dict[str, Timing]:
    """The median of a few visits, each in a new tab and to another field."""
    names = [entry["name"] for entry in read_json(results / "run.json")["fields"]]
    visits = []
    for visit in range(REPEATS):
        with browser.new_context(offline=True, viewport={"width": 1366, "height": 768}) as context:
            page = context.new_page()
            page.goto((results / "report.html").absolute().as_uri())
            steps = {
                "the report opens": ("", "body.ready"),
                "a field opens": (links.field(names[-1 - visit]), "#viewer.drawn"),
                "the gallery of all its nuclei opens": ("#view=explore", ".card canvas.drawn"),
            }
            visits.append({name: page.evaluate(SHOWN, step) for name, step in steps.items()})
    return {name: Timing(median(visit[name] for visit in visits)) for name in visits[0]}


def compare(bench: "Bench", timings: Callable[[Browser, Path], dict[str, Timing]]) -> Path:
    """Print each timing for the large screen beside the small. Returns the large one's folder."""
    few, many = bench.work / "few", bench.work / "many"
    counted = len(mitoflow.count(sorted(set(INPUTS["micronuclei"][0](bench.work))), few).fields)
    clone_screen(few, many, FIELDS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        baseline, ours = timings(browser, few), timings(browser, many)
    for name, timing in ours.items():
        row(f"{FIELDS:,} fields: {name}", timing, f"{counted} fields", baseline[name])
    return many


def run(bench: "Bench") -> None:
    many = compare(bench, timings)
    print(f"\nIts page takes {(many / 'report.html').stat().st_size / 1e6:.0f} MB.")
