"""The tables and the report follow a review, a moment after it pauses."""

import os
import threading
from pathlib import Path
from typing import Any

from mitoflow.errors import MitoflowError
from mitoflow.review.results import Results

PAUSE = 0.7  # seconds without a change, before the figures are made again
Work = tuple[int, dict[str, int]]  # the size of the log, and when each mask was saved


class Rebuilder:
    def __init__(self, results: Results) -> None:
        self.results, self.error = results, ""
        self.builds = self.mask_builds = 0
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
        """Until `stop`. A file that is held, or half saved, is tried again."""
        seen, pause = self._built, PAUSE
        while not self._stopping.wait(pause):
            try:
                before, seen = seen, self._work()
                if before == seen != self._built:
                    self.rebuild()
                pause = PAUSE
            except (MitoflowError, OSError) as error:
                self.error, pause = str(error), 5 * PAUSE

    def stop(self) -> None:
        self._stopping.set()
        with self._lock:
            pass

    def _work(self) -> Work:
        return self.results.log.size(), _saved(self.results.folder / "masks")


def _saved(folder: Path) -> dict[str, int]:
    files = os.scandir(folder) if folder.is_dir() else ()
    return {file.name: file.stat().st_mtime_ns for file in files if file.name[0] != "."}
