"""Placeholders in prompts and request bodies."""

import re
from pathlib import Path

from wordflip.errors import InputError, describe_error
from wordflip.text import Input, get_field_names, get_fields

PLACEHOLDER = re.compile(r"\{(text|premise|hypothesis)\}")


def fill_template(template: str, item: Input) -> str:
    """Substitute in one pass, so that braces in `item` are not expanded."""
    values = dict(zip(get_field_names(item), get_fields(item), strict=True))
    return PLACEHOLDER.sub(lambda match: values[match[1]], template)


def check_placeholders(names: set[str], item: Input, flag: str) -> None:
    """Require a placeholder for each field, or edits to it would not reach the model."""
    if names != set(get_field_names(item)):
        expected = " and ".join(f"{{{name}}}" for name in get_field_names(item))
        kind = "single texts" if isinstance(item, str) else "pairs"
        raise InputError(f"The data contains {kind}, so {flag} must contain only {expected}.")


def read_template(file: str, flag: str, expected_content: str) -> str:
    try:
        return Path(file).expanduser().read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or describe_error(error)
        raise InputError(
            f"{flag} must be {expected_content}, or a UTF-8 file that contains it ({cause})."
        ) from None
