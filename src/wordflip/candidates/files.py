"""Reading the user's word lists."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from wordflip.errors import InputError, describe_error

_MAX_LENGTH = 1_000_000


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the numbered non-blank lines of a plain, gzipped or zipped UTF-8 file."""
    try:
        with ExitStack() as stack:
            file = stack.enter_context(
                io.TextIOWrapper(_open_binary(path, stack), encoding="utf-8-sig")
            )
            for number, line in enumerate(iter(lambda: file.readline(_MAX_LENGTH), ""), 1):
                if len(line) == _MAX_LENGTH or "\0" in line:
                    raise InputError(
                        f"Line {number} of {path} is binary or over {_MAX_LENGTH:,} characters "
                        "long. Save the file as UTF-8 text, one entry per line."
                    )
                if not line.isspace():
                    yield number, line
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as text, in UTF-8.") from error
    except (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot read {path} ({describe_error(error)}). Check the path, and the file's "
            "integrity."
        ) from error


def _open_binary(path: Path, stack: ExitStack) -> IO[bytes] | gzip.GzipFile:
    match path.suffix.lower():
        case ".gz":
            return gzip.open(path)
        case ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
            if len(names) != 1:
                raise InputError(
                    f"{path} contains {len(names)} files ({', '.join(names[:5])}). "
                    "Extract it and specify one file."
                )
            return archive.open(names[0])
    return path.open("rb")
