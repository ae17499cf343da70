"""A run's query log and checkpoints in SQLite, from which it resumes.

Each row of the log is one batch, and one scope is read at a time. An index over single
predictions would cost a page write for each query.
"""

import io
import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from wordflip.data.label_sets import Label, LabelSet
from wordflip.errors import InputError, describe_error
from wordflip.files import check_database
from wordflip.runs.metadata import FINGERPRINT, IS_VERSION_1, MetadataKey
from wordflip.runs.migration import migrate_fingerprint, migrate_store
from wordflip.runs.results import FORMAT_VERSION, Result
from wordflip.runs.run import RESULTS, SUMMARY
from wordflip.text import Input

STORE = "run.sqlite"
SETUP = "setup"
"""The scope of the predictions made before any search."""

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS answers (scope TEXT, sample TEXT, labels TEXT, keys BLOB);
CREATE INDEX IF NOT EXISTS answers_by_scope ON answers (scope);
CREATE TABLE IF NOT EXISTS snapshots (cohort INT, step INT, arrays BLOB, UNIQUE (cohort, step));
CREATE TABLE IF NOT EXISTS cohorts (cohort INT PRIMARY KEY, results TEXT);
CREATE TABLE IF NOT EXISTS completions (source TEXT, key BLOB, text TEXT, UNIQUE (source, key));
"""


@contextmanager
def open_store(directory: Path | None) -> Iterator[Store]:
    """Without a directory the store lives in memory."""
    with ExitStack() as stack:
        with _explain_store_errors(directory):
            if directory is not None:
                _check_no_foreign_files(directory)
                check_database(directory / STORE, directory / ".lock")
                directory.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(directory / ".lock", timeout=0))
            db = sqlite3.connect(":memory:" if directory is None else directory / STORE)
            stack.callback(db.close)
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise InputError(
                    f"{directory} was written by a newer wordflip. Upgrade to resume it."
                )
            if not version and db.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise InputError(f"{STORE} in {directory} is no wordflip run. Choose a new --out.")
            db.isolation_level = None
            migrate_store(db, version)
            db.executescript(_SCHEMA)
        yield Store(db, directory)


def is_version_1(directory: Path | None) -> bool:
    """Whether format version 1 started the store in `directory`, which may be locked."""
    if directory is None or not (directory / STORE).is_file():
        return False
    check_database(directory / STORE)
    with _explain_store_errors(directory), closing(sqlite3.connect(directory / STORE)) as db:
        [version] = db.execute("PRAGMA user_version").fetchone()
        return version == 1 or (version > 1 and Store(db, directory).get_metadata(IS_VERSION_1))


def inherit_version(parent: Path, directory: Path) -> None:
    """Give an attack the version 1 defaults of the hardening that it belongs to."""
    if is_version_1(parent):
        with open_store(directory) as store:
            store.set_metadata(IS_VERSION_1, True)


def load_last_snapshot(directory: Path, method: str) -> dict[str, NDArray[Any]]:
    """Return the learner's latest snapshot in `directory`."""
    snapshot = None
    if (directory / STORE).is_file():
        with open_store(directory) as store:
            if store.get_metadata(FINGERPRINT).get("method") == method:
                snapshot = store.load_snapshot()
    if snapshot is None:
        raise InputError(
            f"{directory} holds no run of {method}. Give --start-from the --out of one."
        )
    return snapshot


class Store:
    def __init__(self, db: sqlite3.Connection, directory: Path | None) -> None:
        self._db = db
        self.directory = directory

    def _execute(self, statement: str, *values: object) -> list[Any]:
        with _explain_store_errors(self.directory):
            return self._db.execute(statement, values).fetchall()

    def get_metadata[T](self, key: MetadataKey[T]) -> T:
        rows = self._execute("SELECT value FROM facts WHERE name = ?", key.name)
        return json.loads(rows[0][0]) if rows else key.default

    def set_metadata[T](self, key: MetadataKey[T], value: T) -> None:
        self._execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", key.name, json.dumps(value))

    def verify_fingerprint(self, fingerprint: Mapping[str, object]) -> Self:
        """Refuse to mix two different runs. Until a search has begun, there is nothing to mix."""
        stored = self.get_metadata(FINGERPRINT)
        old = migrate_fingerprint(stored, fingerprint)
        if (changes := describe_differences(old, fingerprint)) and self.has_started_search:
            raise InputError(
                f"{self.directory} holds a different run: {changes}. "
                "Use the same settings to resume it, or choose a new --out."
            )
        if any(old.get(key) != fingerprint.get(key) for key in ("model", "multi-label")):
            self.clear_checkpoints()
        elif old is not stored:
            # They were fitted to other candidates. The search restarts on the stored predictions.
            self._execute("DELETE FROM snapshots WHERE cohort NOT IN (SELECT cohort FROM cohorts)")
        self.set_metadata(FINGERPRINT, fingerprint)
        return self

    @property
    def has_started_search(self) -> bool:
        searched = self._execute("SELECT 1 FROM answers WHERE scope != ? LIMIT 1", SETUP)
        return bool(searched or self._execute("SELECT 1 FROM cohorts LIMIT 1"))

    @property
    def prediction_count(self) -> int:
        return int(self._execute("SELECT total(length(keys)) / 16 FROM answers")[0][0])

    def clear_checkpoints(self, predictions: bool = True) -> None:
        for table in ("cohorts", "snapshots", *["answers"] * predictions):
            self._execute(f"DELETE FROM {table}")

    def add_predictions(
        self, scope: str, keys: Sequence[bytes], labels: Sequence[Label | None], first: Input
    ) -> None:
        """Store only the `first` input in full, for a resumed run to query again."""
        row = scope, json.dumps([first, labels[0]]), json.dumps(labels), b"".join(keys)
        self._execute("INSERT INTO answers VALUES (?, ?, ?, ?)", *row)

    def load_predictions(self, scope: str) -> dict[bytes, Label | None]:
        predictions: dict[bytes, Label | None] = {}
        for labels, keys in self._execute(
            "SELECT labels, keys FROM answers WHERE scope = ?", scope
        ):
            split = (keys[start : start + 16] for start in range(0, len(keys), 16))
            predictions.update(zip(split, map(_parse_label, json.loads(labels)), strict=True))
        return predictions

    def load_samples(self, count: int) -> list[tuple[Input, Label | None]]:
        """Return up to `count` logged inputs with their labels, spread over the run."""
        [[batches]] = self._execute("SELECT count(*) FROM answers")
        query = "SELECT sample FROM answers WHERE rowid % ? = 0 LIMIT ?"
        rows = [json.loads(s) for [s] in self._execute(query, max(1, batches // count), count)]
        return [
            (item if isinstance(item, str) else tuple(item), _parse_label(y)) for item, y in rows
        ]

    def add_completions(self, source: str, completions: Mapping[bytes, str | None]) -> None:
        """Log an assistant's completions by prompt hash. None marks a failed request."""
        for key, text in completions.items():
            row = source, key, json.dumps(text)
            self._execute("INSERT OR REPLACE INTO completions VALUES (?, ?, ?)", *row)

    def load_completions(self, source: str) -> dict[bytes, str | None]:
        rows = self._execute("SELECT key, text FROM completions WHERE source = ?", source)
        return {key: json.loads(text) for key, text in rows}

    def add_snapshot(self, shard: int, step: int, arrays: Mapping[str, Any]) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        self._execute("INSERT INTO snapshots VALUES (?, ?, ?)", shard, step, buffer.getvalue())

    def load_snapshot(
        self, shard: int | None = None, step: int | None = None
    ) -> dict[str, NDArray[Any]] | None:
        """None selects the last shard, or the last step."""
        where = "cohort = coalesce(?, cohort) AND step = coalesce(?, step)"
        query = (
            f"SELECT arrays FROM snapshots WHERE {where} ORDER BY cohort DESC, step DESC LIMIT 1"
        )
        rows = self._execute(query, shard, step)
        return dict(np.load(io.BytesIO(rows[0][0]))) if rows else None

    def finish_shard(self, shard: int, results: Sequence[Result]) -> None:
        """Store a shard's results. Of finished shards, only the latest snapshot is needed."""
        # A run without a directory is never resumed, so a copy would only take memory.
        content = "".join(result.to_json_line() for result in results) if self.directory else ""
        self._execute("INSERT INTO cohorts VALUES (?, ?)", shard, content)
        finished = "snapshots WHERE cohort IN (SELECT cohort FROM cohorts)"
        latest = f"SELECT cohort, step FROM {finished} ORDER BY cohort DESC, step DESC LIMIT 1"
        self._execute(f"DELETE FROM {finished} AND (cohort, step) < ({latest})")

    def load_results(self, shard: int) -> list[Result] | None:
        rows = self._execute("SELECT results FROM cohorts WHERE cohort = ?", shard)
        if not rows:
            return None
        return [Result.parse(line) for line in rows[0][0].split("\n") if line]


def _parse_label(value: str | list[str] | None) -> Label | None:
    return LabelSet(value) if isinstance(value, list) else value


def describe_differences(stored: Mapping[str, object], current: Mapping[str, object]) -> str:
    """Describe the settings that differ. A missing setting equals only an unset one."""
    current = json.loads(json.dumps(current))
    pairs = {name: (stored.get(name), current.get(name)) for name in {**current, **stored}}
    return "; ".join(
        f"{name} was {old}, now {new}"
        for name, (old, new) in pairs.items()
        if old != new and not all(value in (None, [], {}) for value in (old, new))
    )


def _check_no_foreign_files(directory: Path) -> None:
    existing = [name for name in (RESULTS, SUMMARY, "report.html") if (directory / name).exists()]
    if existing and not (directory / STORE).exists():
        raise InputError(
            f"{directory} already holds {existing[0]}, but no run to resume. Choose a new --out."
        )


@contextmanager
def _explain_store_errors(directory: Path | None) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise InputError(
            f"Another run is using {directory}. Wait for it to end, or choose a new --out."
        ) from None
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"Cannot use the directory {directory} ({describe_error(error)}). If the disk is full, "
            "free "
            "some space and run the same command to resume; otherwise choose a new --out."
        ) from error
