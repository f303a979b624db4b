"""Loaded into every Python process of a run. Notes when a thread is doing an assay's work.

Time inside an import is never work. Each line of the log is a stretch: its start, its end.
"""

import os
import sys
import threading
import time

WORK = tuple(
    f"{os.sep}mitoflow{os.sep}{package}{os.sep}"
    for package in (
        "assays",
        "nuclei",
        "training",
        "inference",
        "datasets",
        "results",
        "inputs",
        "reports",
        "imaging",
    )
)
EVERY = 0.05  # seconds


def working(frame):
    found = False
    while frame:
        name = frame.f_code.co_filename
        if name.startswith("<frozen importlib"):
            return False
        found, frame = found or any(package in name for package in WORK), frame.f_back
    return found


def sample():
    last = time.time()
    with open(os.environ["WORK_LOG"], "a", buffering=1) as log:  # noqa: PTH123
        while True:
            time.sleep(EVERY)
            now = time.time()
            if any(map(working, sys._current_frames().values())):
                print(last, now, file=log)
            last = now


threading.Thread(target=sample, daemon=True).start()
