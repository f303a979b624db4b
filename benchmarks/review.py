"""Reviewing a screen of 2,000 fields in Chromium, beside the few that they are cloned from."""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles
from typing import TYPE_CHECKING

from playwright.sync_api import Browser, Page

from benchmarks.report import REPEATS, SHOWN, compare
from benchmarks.timing import Timing
from mitoflow.reports import links
from mitoflow.storage import read_json

if TYPE_CHECKING:
    from benchmarks.run import Bench

DECISIONS, PACE = 40, 400  # ms between keys: a quick reviewer
# From the key until another picture has been painted in place of the one that was there.
DECIDED = """async ([selector, digit]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const [before, start] = [document.querySelector(selector), performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key: digit, bubbles: true}));
  while ([null, before].includes(document.querySelector(selector))) await frame();
  await frame();
  return (performance.now() - start) / 1000;
}"""


@contextmanager
def served(browser: Browser, results: Path) -> Iterator[Page]:
    command = ["mitoflow", "review", str(results), "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        browser.new_context(viewport={"width": 1366, "height": 768}) as context,
    ):
        try:
            assert server.stdout
            link = next(filter(None, (re.search(r"http://\S+", line) for line in server.stdout)))
            context.set_default_timeout(600_000)
            (page := context.new_page()).goto(link[0])
            yield page
        finally:
            server.kill()


def deciding(page: Page, what: str, picture: str) -> dict[str, float]:
    page.wait_for_selector(picture)
    seconds = []
    for _ in range(DECISIONS):
        page.wait_for_timeout(PACE)
        seconds.append(page.evaluate(DECIDED, [picture, "2"]))
    return {
        f"{what}, from key to next picture": median(seconds),
        f"{what}, the slowest in ten": quantiles(seconds, n=10)[-1],
    }


def timings(browser: Browser, results: Path) -> dict[str, Timing]:
    names = [entry["name"] for entry in read_json(results / "run.json")["fields"]]
    with served(browser, results) as page:
        visits, address = [], page.url
        for name in names[-REPEATS:]:
            with page.context.new_page() as tab:
                tab.goto(address)
                steps = ("", "body.ready"), (links.field(name), "#viewer.drawn")
                visits.append([tab.evaluate(SHOWN, step) for step in steps])
        opening = map(median, zip(*visits, strict=True))
        seconds = dict(zip(("the page opens", "a field opens"), opening, strict=True))

        page.evaluate(SHOWN, ("#view=explore&call=normal", ".card.focused"))
        seconds |= deciding(page, "a decision", "#inspector canvas.drawn")
        start = time.perf_counter()
        page.evaluate(SHOWN, ("#top", "#stale:not([hidden])"))
        page.wait_for_selector("#stale", state="hidden")
        seconds["the figures follow"] = time.perf_counter() - start
        page.evaluate(SHOWN, ("#view=audit", ".reviewing button"))
        page.click(".reviewing button")
        seconds |= deciding(page, "an audit's answer", ".audit-stage img")
    return {name: Timing(value) for name, value in seconds.items()}


def run(bench: "Bench") -> None:
    compare(bench, timings)
