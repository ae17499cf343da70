"""Resolving paths and writing files. Every write is atomic and replaces only wordflip's own."""

import errno
import os
import re
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from wordflip.errors import InputError, describe_error

_SQLITE_SUFFIXES = ("", "-wal", "-shm", "-journal")
RESERVED_NAMES = frozenset(
    {
        ".lock",
        "augmented.jsonl",
        "chart.svg",
        "comparison.json",
        "explanation.json",
        "hardening.json",
        "normalizer.py",
        "report.html",
        "results.jsonl",
        "summary.json",
        "verdicts.json",
        *(f"run.sqlite{suffix}" for suffix in _SQLITE_SUFFIXES),
    }
)
"""The files of an output directory. No output file option may take one of these names."""

_SIGNATURE_BYTES = 1 << 20


class FileFormat(NamedTuple):
    name: str
    signature: bytes
    """A regular expression for the start of such a file, as any wordflip version wrote it."""

    def matches_file(self, path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(self.signature, file.read(_SIGNATURE_BYTES), re.DOTALL) is not None


CSV_EXPORT = FileFormat(
    "CSV export",
    rb"\xef\xbb\xbf(row,(text|premise,hypothesis),label,[a-z_,]+,first_flip_query\r\n|\r\n\Z)",
)


def resolve_path(path: str | Path) -> Path:
    """Make `path` absolute. Call it before any user code, which may call `os.chdir`."""
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111  (Path.expanduser can raise)


def is_same_file(first: Path, second: Path) -> bool:
    """Paths that do not exist yet are compared ignoring case, as many file systems do."""
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first).casefold() == os.path.realpath(second).casefold()


def is_within(path: Path, directory: Path) -> bool:
    """Whether `path` is `directory` or lies below it."""
    target = Path(os.path.realpath(path))
    return any(is_same_file(parent, directory) for parent in (target, *target.parents))


def is_stream(path: Path) -> bool:
    return _get_descriptor(path) is not None or path.is_fifo() or path.is_char_device()


def check_conflicts(outputs: Mapping[str, Path | None], inputs: Iterable[Path] = ()) -> None:
    """Refuse an output file, keyed by its option, that collides with another or with an input."""
    used_paths = {path: f"{path}, which the command also uses" for path in inputs}
    for option, path in outputs.items():
        if path is None or is_stream(path):
            continue
        for other, description in used_paths.items():
            if is_within(other, path) or (not other.is_dir() and is_within(path, other)):
                raise InputError(
                    f"Cannot write {option} {path}: it conflicts with {description}. "
                    "Choose another path."
                )
        used_paths[path] = f"{option} {path}"


def check_output(path: Path, file_format: FileFormat | None) -> None:
    """Refuse a user-named output file that `write_output` may not write.

    With `file_format=None`, the caller preserves the existing content, so it is not checked.
    """
    if is_stream(path):
        return
    with explain_write_errors(path):
        if Path(os.path.realpath(path)).name.casefold() in RESERVED_NAMES:
            raise InputError(f"Cannot write {path}: runs use that file name. Choose another.")
        if (path.parent / "summary.json").exists():  # A run may come from someone else.
            _check_not_symlink(path)
        check_replaceable(path, file_format)


def check_replaceable(path: Path, file_format: FileFormat | None) -> None:
    """Refuse `path` unless it is missing, empty, or a file in `file_format`."""
    with explain_write_errors(path):
        if not path.exists():
            return
        if not path.is_file():
            raise InputError(f"Cannot write {path}: it is not a regular file. Choose another path.")
        if file_format and path.stat().st_size and not file_format.matches_file(path):
            raise InputError(
                f"{path} exists and is no {file_format.name} that wordflip wrote. "
                "Choose another path, or remove that file."
            )


def write_output(path: Path, content: str, file_format: FileFormat | None) -> None:
    """Write a user-named output file, which may be a stream or a symlink and remains one."""
    check_output(path, file_format)
    if is_stream(path):
        append_text(path, content)
    else:
        write_atomic(Path(os.path.realpath(path)), [content])


def append_text(path: Path, content: str) -> None:
    """Append to a stream or a shared log. A reader that closed its pipe is no error."""
    with explain_write_errors(path), suppress(BrokenPipeError):
        descriptor = _get_descriptor(path)
        sys.stdout.flush()
        # Reopening /dev/stdout would give a redirected file a second, overlapping offset.
        with open(path if descriptor is None else os.dup(descriptor), "ab") as file:  # noqa: PTH123
            file.write(content.encode(errors="backslashreplace"))


def write_atomic(path: Path, parts: Iterable[str]) -> None:
    """Replace `path` in one step. A link at `path` is replaced, never followed."""
    with (
        explain_write_errors(path),
        replace_atomically(path) as temporary_path,
        temporary_path.open("wb") as file,
    ):
        file.writelines(part.encode(errors="backslashreplace") for part in parts)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a new empty file, which replaces `path` if the block raises nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{secrets.token_hex(8)}.partial")
    temporary_path.touch(exist_ok=False)
    try:
        if path.is_file(follow_symlinks=False):
            temporary_path.chmod(path.stat().st_mode & 0o777 | 0o200)
        yield temporary_path
        try:
            temporary_path.replace(path)
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            shutil.copyfile(temporary_path, path)  # A bind-mounted file cannot be renamed over.
    finally:
        temporary_path.unlink(missing_ok=True)


def check_directory(directory: Path) -> None:
    """Refuse an output directory that cannot be created or written to."""
    ancestor = next(path for path in (directory, *directory.parents) if os.path.lexists(path))
    if not (ancestor.is_dir() and os.access(ancestor, os.W_OK)):
        raise InputError(
            f"Cannot write in {directory}: {ancestor} is not a writable directory. "
            "Choose another --out."
        )


def get_subdirectory(directory: Path, *names: str) -> Path:
    """Join `names` to `directory`, refusing a symlink that would redirect writes."""
    for name in names:
        _check_not_symlink(directory := directory / name)
    return directory


def check_database(path: Path, lock_path: Path | None = None) -> None:
    """Refuse links among an SQLite database's files and its lock, which are written in place."""
    paths = [path.with_name(path.name + suffix) for suffix in _SQLITE_SUFFIXES]
    for file in filter(None, [*paths, lock_path]):
        _check_not_symlink(file)
        with suppress(FileNotFoundError):  # Another process may remove its journal.
            if (status := file.stat()).st_nlink > 1 or not stat.S_ISREG(status.st_mode):
                raise InputError(
                    f"Cannot write {file}: it is a hard link or not a regular file. "
                    "Replace it with a copy, or choose another directory."
                )
    if lock_path:
        check_replaceable(lock_path, FileFormat("lock file", rb"\Z"))


@contextmanager
def explain_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path} ({describe_error(error)}). Free some space or choose another "
            "path."
        ) from error


def _check_not_symlink(path: Path) -> None:
    if path.is_symlink():
        raise InputError(
            f"Cannot write {path}: it is a symlink, which could redirect the write. "
            "Remove it, or choose another directory."
        )


def _get_descriptor(path: Path) -> int | None:
    if match := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", str(path)):
        return int(match[1])
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(str(path))
