"""The output directory of `harden`."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from wordflip.errors import InputError, ModelError, describe_error
from wordflip.files import get_subdirectory
from wordflip.runs.metadata import HARDENING_FINGERPRINT
from wordflip.runs.migration import migrate_fingerprint
from wordflip.runs.store import STORE, describe_differences, open_store

DATA, HARDENING, ROUNDS = "augmented.jsonl", "hardening.json", "rounds"
BEFORE, AFTER = "before", "after"
BASELINE = f"{ROUNDS}/baseline.joblib"
SELECTION = f"{ROUNDS}/selection.json"
_ARTIFACTS = (BEFORE, AFTER, "model", "model.joblib", "normalizer.py")
_OUTPUTS = (DATA, HARDENING, *_ARTIFACTS)


@contextmanager
def lock_output_directory(directory: Path, fingerprint: Mapping[str, object]) -> Iterator[None]:
    """Lock `directory`. Raise if it contains the user's files or a different job."""
    for name in _ARTIFACTS:
        get_subdirectory(directory, name)
    rounds = get_subdirectory(directory, ROUNDS)
    for path in rounds.iterdir() if rounds.is_dir() else ():
        get_subdirectory(rounds, path.name)
    existing = [name for name in (*_OUTPUTS, ROUNDS) if os.path.lexists(directory / name)]
    if existing and not (rounds / STORE).exists():
        raise InputError(f"{directory} already holds {existing[0]}. Choose a new --out.")
    with open_store(rounds) as store:
        stored = migrate_fingerprint(store.get_metadata(HARDENING_FINGERPRINT), fingerprint)
        changes = describe_differences(stored, fingerprint)
        if changes and any(
            os.path.lexists(directory / name) for name in (*_OUTPUTS, BASELINE, SELECTION)
        ):
            raise InputError(
                f"{directory} holds a different hardening: {changes}. Use the same settings to "
                "resume it, or choose a new --out."
            )
        store.set_metadata(HARDENING_FINGERPRINT, fingerprint)
        yield


def build_once(path: Path, build: Callable[[Path], None]) -> None:
    """Build `path` atomically, unless it exists."""
    if path.exists():
        return
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".partial") as temporary:
            build(draft := Path(temporary, path.name))
            draft.rename(path)
    except OSError as error:
        raise InputError(
            f"Cannot write {path} ({describe_error(error)}). Free some space and run the command "
            "again."
        ) from error
    except Exception as error:  # The user's estimator can raise anything.
        raise ModelError(
            f"Training raised {describe_error(error)}. To get only the data and train the model "
            "yourself, leave out --model and choose a new --out."
        ) from error
