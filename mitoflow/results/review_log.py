"""`review.sqlite`: every decision and every answer of an audit, with who gave it and when.

Nothing in it is ever changed or deleted. SQLite keeps it whole through a kill, and lets
several processes add to it.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from mitoflow.errors import MitoflowError
from mitoflow.results.analysis import Run
from mitoflow.results.decisions import COLUMNS, Decision, timestamp
from mitoflow.storage import check_format

REVIEW_LOG, LOG_FORMAT = "review.sqlite", 1
BUSY_SECONDS = 30
_NAMES = ", ".join(f'"{name}"' for name in COLUMNS)
_TABLES = {
    "decisions": f"{_NAMES}, UNIQUE ({_NAMES})",
    "audits": "audit INTEGER PRIMARY KEY, sample",
    "answers": 'audit, draw, answer, "by", "at"',
}


@dataclass(frozen=True)
class Answer:
    answer: str
    by: str
    at: str


class ReviewLog:
    def __init__(self, folder: Path, run: Run) -> None:
        """A folder without a log, as up to release 0.4.0, has its decisions in `run`."""
        self.path, self._earlier = folder / REVIEW_LOG, run["review"]

    def history(self) -> list[Decision]:
        """By time, so that an old file that is merged late undoes nothing newer."""
        rows = self._select(f'SELECT {_NAMES} FROM decisions ORDER BY "at", rowid')
        if rows is None:
            return list(self._earlier)
        return [dict(zip(COLUMNS, row, strict=True)) for row in rows]

    def add(self, decisions: Iterable[Decision] = ()) -> None:
        """All or none. One that is already there, to the millisecond, is not added again."""
        if (decisions := list(decisions)) or (self._earlier and not self.path.exists()):
            with self._writing() as database:
                _insert(database, decisions)

    def size(self) -> int:
        """It grows with every decision, audit and answer."""
        counts = " + ".join(f"(SELECT count(*) FROM {name})" for name in _TABLES)
        rows = self._select(f"SELECT {counts}")
        return rows[0][0] if rows else len(self._earlier)

    def audits(self) -> int:
        """How many were drawn. They are numbered from 1."""
        rows = self._select("SELECT count(*) FROM audits")
        return rows[0][0] if rows else 0

    def sample(self, audit: int) -> dict[str, Any]:
        return json.loads(self._sample_text(audit))

    def draws(self, audit: int) -> list[dict[str, Any]]:
        """Those of its sample, to read only. Each picture and answer asks for them."""
        return _draws(self._sample_text(audit))

    def _sample_text(self, audit: int) -> str:
        rows = self._select("SELECT sample FROM audits WHERE audit = ?", audit)
        return rows[0][0] if rows else "{}"

    def add_audit(self, sample: dict[str, Any]) -> None:
        with self._writing() as database:
            database.execute("INSERT INTO audits (sample) VALUES (?)", [json.dumps(sample)])

    def answers(self, audit: int) -> dict[int, Answer]:
        """The last for each draw. An empty one has taken the answer back."""
        query = 'SELECT draw, answer, "by", "at" FROM answers WHERE audit = ? ORDER BY "at", rowid'
        latest = {draw: Answer(*rest) for draw, *rest in self._select(query, audit) or ()}
        return {draw: answer for draw, answer in latest.items() if answer.answer}

    def add_answer(self, audit: int, draw: int, answer: str, by: str, at: str = "") -> None:
        with self._writing() as database:
            row = audit, draw, answer, by, at or timestamp()
            database.execute("INSERT INTO answers VALUES (?, ?, ?, ?, ?)", row)

    def _select(self, query: str, *values: object) -> list[Any] | None:
        """None if there is no log yet; reading never makes one."""
        if not self.path.exists():
            return None
        with self._opened() as database:
            return database.execute(query, values).fetchall() if self._made(database) else None

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._opened() as database:
            database.execute("BEGIN IMMEDIATE")
            if not self._made(database):
                creating = (f"CREATE TABLE {name} ({table})" for name, table in _TABLES.items())
                for statement in (*creating, f"PRAGMA user_version = {LOG_FORMAT}"):
                    database.execute(statement)
                _insert(database, self._earlier)
            yield database
            database.execute("COMMIT")

    def _made(self, database: sqlite3.Connection) -> bool:
        if version := database.execute("PRAGMA user_version").fetchone()[0]:
            check_format({"format": version}, LOG_FORMAT, self.path)
        return bool(version)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, BUSY_SECONDS, isolation_level=None)) as opened:
                yield opened
        except sqlite3.Error as error:
            raise MitoflowError(f"{self.path} cannot be used: {error}") from None


@lru_cache(1)
def _draws(sample: str) -> list[dict[str, Any]]:
    return json.loads(sample).get("draws", [])


def _insert(database: sqlite3.Connection, decisions: Iterable[Decision]) -> None:
    database.executemany(
        f"INSERT OR IGNORE INTO decisions VALUES ({', '.join('?' * len(COLUMNS))})",
        ([decision[name] for name in COLUMNS] for decision in decisions),
    )
