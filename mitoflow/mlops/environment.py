"""The variables that the platform's libraries read, set only while mitoflow uses those."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "12",  # with the retry, a silent server fails within 30 s
    "RAY_USAGE_STATS_ENABLED": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DVC_NO_ANALYTICS": "1",
}


def set_defaults() -> None:
    """For a process of mitoflow's own. Some are read when a library is imported."""
    for name, value in DEFAULTS.items():
        os.environ.setdefault(name, value)


@contextmanager
def with_defaults() -> Iterator[None]:
    """For a caller's process: what is added meanwhile, by a library too, is taken out again."""
    before = set(os.environ)
    set_defaults()
    try:
        yield
    finally:
        for name in set(os.environ) - before:
            os.environ.pop(name, None)
