"""Failures that reach the user as a message, each with its exit status."""

import importlib.util
from types import ModuleType


class WordflipError(Exception):
    """The message names the cause and the fix."""

    exit_status = 2


class InputError(WordflipError, ValueError):
    """The user's data, options or files are wrong."""


class ModelError(WordflipError):
    """The model under test failed, so the run is incomplete."""

    exit_status = 3


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise _make_missing_extra_error(error.name or module, extra) from error


def require_extra(extra: str, *packages: str) -> None:
    """Check that packages are installed, without the seconds that importing them takes."""
    for package in packages:
        if importlib.util.find_spec(package) is None:
            raise _make_missing_extra_error(package, extra)


def require_torch() -> None:
    require_extra("torch", "torch", "transformers")


def _make_missing_extra_error(package: str, extra: str) -> InputError:
    return InputError(
        f'This needs the package {package}. Install it with: pip install "wordflip[{extra}]"'
    )


def describe_error(error: BaseException) -> str:
    """Format another library's exception as one line, to quote in an error message."""
    first_line = str(error).strip().partition("\n")[0][:300].rstrip(".")
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
