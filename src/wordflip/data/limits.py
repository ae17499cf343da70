"""Input size limits."""

from wordflip.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
MAX_ROW_CHARACTERS = 200_000
MAX_COLUMNS = 2_000


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"The file holds more than {MAX_FILE_BYTES:,} bytes once unpacked, which is the "
            "limit. Split it, or save a sample of its rows."
        )


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The data has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Give one row for each text, and keep only the text and label columns."
        )
