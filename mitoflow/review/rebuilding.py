"""The tables and the report follow a review, a moment after it pauses."""

import math
import os
import threading
import time
from pathlib import Path
from typing import Any

from mitoflow.errors import MitoflowError
from mitoflow.review.results import Results

GLANCE = 0.3  # seconds between looks at the folder
PAUSE = 3  # seconds without a change, before the figures are made again unasked
Work = tuple[int, dict[str, int]]  # the size of the log, and when each mask was saved


class Rebuilder:
    def __init__(self, results: Results) -> None:
        self.results, self.error = results, ""
        self.builds = self.mask_builds = 0
        self.watched = -math.inf  # when a page last showed the figures
        self._lock, self._stopping = threading.Lock(), threading.Event()
        page = results.folder / "report.html"
        made = page.stat().st_mtime_ns if page.is_file() else 0
        masks = {name: saved for name, saved in self._work()[1].items() if saved <= made}
        # A page of an earlier release does not say, and cannot be served as it is.
        self._built: Work = results.run.get("logged", -1) if made else -1, masks

    @property
    def stale(self) -> bool:
        return self._work() != self._built

    def state(self) -> dict[str, Any]:
        return {
            "server": os.getpid(),
            "builds": self.builds,
            "maskBuilds": self.mask_builds,
            "stale": self.results.log.size() != self._built[0],
            "error": self.error,
        }

    def rebuild(self) -> None:
        with self._lock:
            work = self._work()
            run = self.results.rebuild().run
            if run["fields"] != self.results.run["fields"]:  # another command has changed them
                self.results = Results(self.results.folder)
                self.mask_builds += 1
            self.mask_builds += work[1] != self._built[1]
            self._built, self.error = work, ""
            self.builds += 1

    def follow(self) -> None:
        """Until `stop`. While nobody looks at the figures, a slow rebuild waits for a long pause.

        A file that is held, or half saved, is tried again.
        """
        seen, since, took = self._built, time.monotonic(), 0.0
        while not self._stopping.wait(GLANCE):
            now = time.monotonic()
            pause = 0 if now - self.watched < 2 and not self.error else max(PAUSE, 2 * took)
            try:
                if (work := self._work()) != seen:
                    seen, since = work, now
                elif work != self._built and now - since >= pause:
                    since = now
                    self.rebuild()
                    took = time.monotonic() - now
            except (MitoflowError, OSError) as error:
                self.error = str(error)

    def stop(self) -> None:
        self._stopping.set()
        with self._lock:
            pass

    def _work(self) -> Work:
        return self.results.log.size(), _saved(self.results.folder / "masks")


def _saved(folder: Path) -> dict[str, int]:
    files = os.scandir(folder) if folder.is_dir() else ()
    return {file.name: file.stat().st_mtime_ns for file in files if file.name[0] != "."}
