"""A sixth assay, as small as one can be: is a spot bright or dim?"""

import os
import time
from pathlib import Path

CLASSES = ("dim", "bright")


def pause(stage):
    """Where a test has asked for it, say so and wait to be killed."""
    if os.environ.get("SPOTS_PAUSE") == stage:
        (signal := Path(os.environ["SPOTS_PAUSED"])).touch()
        while not signal.with_name("resumed").exists():
            time.sleep(0.1)


if os.environ.get("SPOTS_PAUSE") == "database":  # when MLflow has made the first of its tables
    from sqlalchemy import Table, event

    event.listen(Table, "after_create", lambda *_, **__: pause("database"))
