"""The constraint given by --check."""

from pathlib import Path

import numpy as np

from wordflip.cache import digest_file
from wordflip.constraints.base import ConstraintViolation
from wordflip.errors import InputError, describe_error
from wordflip.plugins import load_object
from wordflip.text import EditSet, Text

USER_REJECTION = "your check refused it"
_CONTRACT = "It must take the original and the edited text, and return True to count the flip."


class UserConstraint:
    def __init__(self, check: object) -> None:
        if isinstance(check, str) and check.startswith("py:"):
            file, _, name = check.removeprefix("py:").rpartition(":")
            check = load_object(check.removeprefix("py:"))
            name += f":{digest_file(Path(file).expanduser())}"
        else:
            name = getattr(check, "__name__", type(check).__name__)
        if not callable(check):
            raise InputError(f"--check expects a function, as py:FILE.py:FUNCTION. {_CONTRACT}")
        self._predicate, self.identity = check, f"py:{name}"

    def validate_flip(self, text: Text, edits: EditSet) -> ConstraintViolation | None:
        try:
            is_valid = self._predicate(text.original, text.render(edits))
        except (Exception, SystemExit) as error:
            raise InputError(f"Your check raised {describe_error(error)}. {_CONTRACT}") from error
        # Coercing a score or None would silently accept or reject every flip.
        if not isinstance(is_valid, bool | np.bool_):
            raise InputError(
                f"Your check returned {is_valid!r:.40}, not True or False. {_CONTRACT}"
            )
        return (
            None
            if is_valid
            else ConstraintViolation(USER_REJECTION, list(edits) if len(edits) == 1 else ())
        )
