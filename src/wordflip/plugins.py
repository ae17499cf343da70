"""Load a user's Python object, specified as FILE.py:NAME."""

import importlib.util
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from wordflip.cache import digest
from wordflip.errors import InputError, describe_error

_import_directories: list[str] = []
"""The entries that this module added to sys.path."""


def add_import_directory(directory: Path) -> None:
    """Add `directory` to sys.path, after installed packages and before earlier additions."""
    entry = str(directory)
    if entry in sys.path and entry not in _import_directories:
        return
    sys.path[:] = [item for item in sys.path if item not in _import_directories]
    _import_directories[:] = dict.fromkeys([entry, *_import_directories])
    sys.path.extend(_import_directories)
    importlib.invalidate_caches()


def resolve_source_file(spec: str) -> Path:
    return Path(spec.rpartition(":")[0]).expanduser().resolve()


def _choose_module_name(path: Path) -> str:
    """Return the file's importable name if it has one, so that child processes can unpickle."""
    found = PathFinder.find_spec(path.stem) if "." not in path.stem else None
    if found and found.origin and Path(found.origin).resolve() == path:
        imported = sys.modules.get(path.stem)
        directory = Path(getattr(imported, "__file__", None) or "").parent
        if imported is None or directory == path.parent or str(directory) in _import_directories:
            return path.stem
    return f"wordflip_user_{digest(str(path)).hex()[:8]}"


def load_object(spec: str) -> Any:
    file, _, name = spec.rpartition(":")
    path = resolve_source_file(spec)
    if path.is_file():
        add_import_directory(path.parent)  # Allow imports of sibling modules.
    module_name = _choose_module_name(path)
    found = importlib.util.spec_from_file_location(module_name, path)
    if not file or found is None or found.loader is None:
        raise InputError(f"Write py:{spec} as py:FILE.py:NAME, such as py:model.py:predict.")
    if not path.is_file():
        raise InputError(f"There is no file {file}. Check the path in py:{spec}.")
    module = sys.modules[module_name] = importlib.util.module_from_spec(found)
    try:
        # Cached bytecode would miss an edit of equal size made within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Importing {file} failed ({describe_error(error)}). Fix that file."
        ) from error
    if not hasattr(module, name):
        names = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == module_name]
        raise InputError(
            f"{file} defines no {name!r}. It defines: {', '.join(names) or 'nothing'}."
        )
    return getattr(module, name)


def instantiate_plugin(plugin_class: type) -> Any:
    try:
        return plugin_class()
    except Exception as error:
        raise InputError(
            f"Cannot build {plugin_class.__name__} ({describe_error(error)}). Fix it, or use an "
            "instance."
        ) from error


def require_identity(plugin: object, changes_when: str) -> None:
    if not isinstance(getattr(plugin, "identity", None), str):
        name = type(plugin).__name__
        raise InputError(f"Give {name} an `identity`: a string that changes when {changes_when}.")
