"""The user's cache: downloads, and expensive values that are equal in every run."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from platformdirs import user_cache_path

from wordflip.errors import InputError, describe_error
from wordflip.files import check_database, resolve_path


def resolve_cache_directory() -> Path:
    """Store a relative WORDFLIP_CACHE back as absolute, for later calls and worker processes."""
    if configured := os.environ.get("WORDFLIP_CACHE"):
        directory = resolve_path(configured)
        os.environ["WORDFLIP_CACHE"] = str(directory)
        return directory
    return user_cache_path("wordflip")


def get_cache_directory() -> Path:
    directory = resolve_cache_directory()
    try:
        directory.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise _make_cache_error(directory, error) from error
    return directory


def digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def digest_files(paths: Iterable[Path]) -> str:
    return digest(" ".join(map(digest_file, sorted(paths)))).hex()[:16]


def get_or_compute(
    name: str, keys: Sequence[str], compute: Callable[[list[str]], Iterable[bytes]]
) -> list[bytes]:
    """Return each key's value, from disk if any run has computed it. `name` identifies `compute`.

    The first value stored wins, so a neural network's rounding cannot differ between runs.
    Keys are stored as digests, which keeps the user's texts out of the cache.
    """
    path = get_cache_directory() / f"{digest(name).hex()[:16]}.sqlite"
    digests = {key: digest(key) for key in keys}
    try:
        check_database(path)
        with closing(sqlite3.connect(path, timeout=120)) as db:
            db.execute("CREATE TABLE IF NOT EXISTS memo (key BLOB PRIMARY KEY, value BLOB)")
            values = _select_values(db, list(digests.values()))
            if missing := sorted(key for key, hashed in digests.items() if hashed not in values):
                hashes = [digests[key] for key in missing]
                rows = list(zip(hashes, compute(missing), strict=True))
                with db:
                    db.executemany("INSERT OR IGNORE INTO memo VALUES (?, ?)", rows)
                values |= _select_values(db, hashes)
    except sqlite3.Error as error:
        raise _make_cache_error(path, error) from error
    return [values[digests[key]] for key in keys]


def _select_values(db: sqlite3.Connection, keys: list[bytes]) -> dict[bytes, bytes]:
    values: dict[bytes, bytes] = {}
    for start in range(0, len(keys), 900):
        chunk = keys[start : start + 900]
        placeholders = ",".join("?" * len(chunk))
        values.update(
            db.execute(f"SELECT key, value FROM memo WHERE key IN ({placeholders})", chunk)
        )
    return values


def _make_cache_error(path: Path, error: Exception) -> InputError:
    return InputError(
        f"Cannot use the cache at {path} ({describe_error(error)}). Free some space or delete it, "
        "or set WORDFLIP_CACHE to a writable directory."
    )
