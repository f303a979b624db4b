"""Ends the MLflow runs and Ray's processes of a stage that was killed outright.

Each stage that opens runs holds a lock, and tags them with its name. A small process waits beside
the stage and sweeps when it dies. If the whole machine went down, the next stage sweeps.
"""

import os
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mitoflow.mlops.store import Store
    from mitoflow.mlops.workspace import Workspace

OWNER = "mitoflow.process"


@contextmanager
def watched(workspace: "Workspace", store: "Store") -> Iterator[str]:
    """Yield the tag for this process's runs. Those still open afterwards are ended."""
    from filelock import FileLock

    from mitoflow.mlops.store import StoreError
    from mitoflow.storage import write_bytes

    marker = workspace.state / "running" / f"{uuid.uuid4().hex}.txt"
    with (
        FileLock(marker.with_suffix(".lock")),
        subprocess.Popen(
            [sys.executable, "-m", __name__, str(workspace.root), str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as watchdog,
    ):
        write_bytes(marker, store.place.encode())
        status = "FAILED"
        try:
            yield marker.stem
            status = "FINISHED"
        except (KeyboardInterrupt, SystemExit):
            status = "KILLED"
            raise
        finally:
            with suppress(StoreError):  # the marker then stays, for a later sweep
                _end_runs(store, marker, status)
            watchdog.kill()
    marker.with_suffix(".lock").unlink(missing_ok=True)


def sweep(workspace: "Workspace") -> None:
    from filelock import FileLock, Timeout

    from mitoflow.mlops.store import Store

    for marker in workspace.state.glob("running/[!.]*.txt"):
        with suppress(Timeout, FileNotFoundError):  # its stage lives, or has just ended
            with FileLock(marker.with_suffix(".lock"), blocking=False):
                if marker.read_text("utf-8") == workspace.store_name and workspace.has_store:
                    _end_runs(Store(workspace), marker, "KILLED")
            marker.with_suffix(".lock").unlink()


def _end_runs(store: "Store", marker: Path, status: str) -> None:
    experiments = [experiment.experiment_id for experiment in store.search_experiments()]
    query = f"tags.`{OWNER}` = '{marker.stem}' and attributes.status = 'RUNNING'"
    for run in store.search_runs(experiments, query):
        store.set_terminated(run.info.run_id, status)
    marker.unlink()


def _watch(root: Path, stage: int) -> None:
    import psutil

    died = threading.Thread(target=sys.stdin.read)  # the pipe closes with the stage
    died.start()
    family, parent = set(), psutil.Process(stage)
    while died.is_alive():
        with suppress(psutil.Error):
            family |= set(parent.children(recursive=True))
        died.join(0.5)
    for process in family - {psutil.Process(), *psutil.Process().parents()}:
        with suppress(psutil.Error):
            process.kill()
    time.sleep(0.2)  # by now the stage's lock is free
    from mitoflow.mlops.workspace import Workspace

    sweep(Workspace(root))


if __name__ == "__main__":
    _watch(Path(sys.argv[1]), int(sys.argv[2]))
