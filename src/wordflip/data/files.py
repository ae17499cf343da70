"""Read a file of any supported format into columns."""

import gzip
import io
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from wordflip.data.delimited import read_delimited
from wordflip.data.fasttext import is_fasttext, read_fasttext
from wordflip.data.json_rows import read_json
from wordflip.data.limits import check_size
from wordflip.data.parquet import read_parquet
from wordflip.data.table import Column
from wordflip.data.workbook import read_workbook
from wordflip.errors import InputError, describe_error


def read_table(
    path: Path, requested: Sequence[str], encoding: str, separator: str | None, quote: str | None
) -> list[Column]:
    """`requested` lists the user's column names, which identify the header."""
    raw = _read_bytes(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".parquet" or raw[:4] == raw[-4:] == b"PAR1":
        return read_parquet(raw, requested)
    if suffix in (".xlsx", ".xls") or raw.startswith(b"PK\x03\x04"):
        return read_workbook(raw, requested)
    text = _decode(raw, encoding)
    del raw
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*+\[?\s*+\{\s*+"', text):
        return read_json(text, requested)
    if separator is None and is_fasttext(text):
        return read_fasttext(text)
    return read_delimited(text, requested, separator, quote, prose=suffix not in (".csv", ".tsv"))


def _read_bytes(path: Path) -> bytes:
    try:
        check_size(path.stat().st_size)
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            raw = io.BytesIO()
            while chunk := stream.read(1 << 20):
                raw.write(chunk)
                check_size(raw.tell())
            return raw.getvalue()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"It cannot be read ({describe_error(error)}). Give a complete data file."
        ) from error


def _decode(raw: bytes, encoding: str) -> str:
    hint = (
        "Give its encoding, such as --encoding cp1252, --encoding utf-16 or --encoding gb18030, "
        "or save it as UTF-8."
    )
    try:
        text = raw.decode(encoding)
    except LookupError as error:
        raise InputError(f"There is no text encoding called {encoding!r}. {hint}") from error
    except UnicodeError as error:
        raise InputError(f"It is not {encoding} text ({error}). {hint}") from error
    # UTF-16 without a byte-order mark can be valid UTF-8, with a NUL after each letter.
    if text[:100].count("\0") > len(text[:100]) / 4:
        raise InputError(f"It is not {encoding} text (it holds NUL characters). {hint}")
    return text.lstrip("\ufeff")
