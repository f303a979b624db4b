"""The way to an MLflow store, with its failures turned into messages."""

import os
import sqlite3
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock

from mitoflow.errors import MitoflowError
from mitoflow.mlops.environment import with_defaults
from mitoflow.mlops.workspace import Workspace
from mitoflow.startup import importing
from mitoflow.storage import replacing

PATIENCE = 18  # seconds; MLflow would try a database that is down for minutes


class StoreError(MitoflowError):
    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code  # MLflow's, where it answered with a refusal


class Store:
    """Has the methods of `MlflowClient`. Once the store has failed to answer, all fail at once."""

    def __init__(self, workspace: Workspace, create: bool = False) -> None:
        self.uri, self.place = workspace.tracking_uri, workspace.store_name
        self.failure: StoreError | None = None
        with self.answering():
            if workspace.has_own_store:
                _provide_database(workspace, create)
                self.client = _open(self.uri)
            else:
                self.client = _open_in_time(self.uri)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            with self.answering():
                return getattr(self.client, name)(*arguments, **named)

        return call

    @contextmanager
    def answering(self) -> Iterator[None]:
        if self.failure:
            raise self.failure
        try:
            with with_defaults():
                yield
        except (MitoflowError, ModuleNotFoundError):
            raise
        except Exception as error:  # each store has its own types
            code, cause = getattr(error, "error_code", "INTERNAL_ERROR"), str(error)
            if password := urlsplit(self.uri).password:
                cause = cause.replace(password, "***")
            cause = (cause.strip() or type(error).__name__).splitlines()[0][:300]
            if code == "UNAUTHENTICATED":
                cause = "set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
            if code not in ("INTERNAL_ERROR", "TEMPORARILY_UNAVAILABLE"):
                raise StoreError(f"MLflow at {self.place} refuses: {cause}", code) from None
            self.failure = StoreError(f"MLflow at {self.place} does not answer: {cause}")
            raise self.failure from None


def _open(uri: str) -> Any:
    with importing():
        from mlflow import MlflowClient

        client = MlflowClient(uri, uri)
    client.search_experiments(max_results=1)
    return client


def _open_in_time(uri: str) -> Any:
    opened: Future[Any] = Future()

    def attempt() -> None:
        try:
            opened.set_result(_open(uri))
        except Exception as error:
            opened.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return opened.result(PATIENCE)


def _provide_database(workspace: Workspace, create: bool) -> None:
    """Built aside and moved in whole, since a half-built one can never be opened."""
    database = workspace.database
    workspace.state.mkdir(exist_ok=True)
    with FileLock(workspace.state / "database.lock"):
        if database.is_file():
            return
        if workspace.lost_its_store and not create:
            raise StoreError(
                f"{database} is gone. Put it back, or run `dvc repro` to register the trained "
                "models in a new one; `--model shipped` or a model folder needs neither"
            )
        if workspace.lost_its_store:
            print(f"{database} is gone; starting a new one.", file=sys.stderr)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            built = Path(folder, database.name)
            _open(f"sqlite:///{built.as_posix()}")
            with (
                replacing(database) as scratch,
                closing(sqlite3.connect(built)) as source,
                closing(sqlite3.connect(scratch)) as target,
            ):
                source.backup(target)


def stamp(workspace: Workspace) -> list[Any] | None:
    """Differs after any write to the workspace's own database; None for any other store."""
    database = workspace.database
    if not workspace.has_own_store or not database.is_file() or Path(f"{database}-wal").exists():
        return None
    with database.open("rb") as stream:  # SQLite counts its transactions in the header
        return [stream.read(100).hex(), os.fstat(stream.fileno()).st_mtime_ns]
