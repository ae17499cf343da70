"""Finding the files that settings and specs name, and making their paths absolute."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from wordflip.files import resolve_path

PATH_SETTINGS = (
    *("adapter", "body", "completions_from", "flips", "perplexity", "prompt", "start_from"),
    *("test", "train"),
)
"""Each may also hold a hub name, inline text or an object, so only an existing path is resolved."""
_SPEC_SETTINGS = ("candidates", "check", "judge", "kinds", "method", "rewriter", "wrap")
_SPEC_PREFIX = re.compile(r"(?:^|,)\s*(?:py|sklearn|hf|onnx|llm|table|vectors|mlm):")


def resolve_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    resolved = dict(settings)
    for name, value in settings.items():
        if name in PATH_SETTINGS:
            resolved[name] = resolve_input(value)
        # Commas separate candidate sources, so they cannot be added to such a spec.
        elif name in _SPEC_SETTINGS and (
            name not in ("candidates", "kinds") or "," not in str(Path.cwd())
        ):
            resolved[name] = resolve_spec(value)
    return resolved


def resolve_input(value: object) -> object:
    """The absolute path as a string if `value` names an existing path, and otherwise `value`."""
    return str(path) if (path := _find_path(value)) else value


def resolve_spec(spec: object) -> object:
    """`spec`, such as "py:model.py:predict", with each existing path made absolute."""
    if not isinstance(spec, str):
        return spec
    for start, end, path in reversed(list(_find_spec_paths(spec))):
        spec = f"{spec[:start]}{path}{spec[end:]}"
    return spec


def find_input_paths(arguments: Iterable[object], settings: Mapping[str, Any]) -> list[Path]:
    """The existing files and directories that a command's `arguments` and `settings` name."""
    arguments = list(arguments)
    values = [*arguments, *map(settings.get, PATH_SETTINGS)]
    specs = [x for x in (*arguments, *map(settings.get, _SPEC_SETTINGS)) if isinstance(x, str)]
    paths = [path for spec in specs for _, _, path in _find_spec_paths(spec)]
    return [*filter(None, map(_find_path, values)), *paths]


def _find_path(value: object) -> Path | None:
    if not isinstance(value, str | Path) or not value:
        return None
    return path if (path := resolve_path(value)).exists() else None


def _find_spec_paths(spec: str) -> Iterator[tuple[int, int, Path]]:
    """Yield each path with its span. It may contain "," or ":", so the longest match is used."""
    for prefix in _SPEC_PREFIX.finditer(spec):
        ends = [separator.start() for separator in re.finditer(r"[,:]|$", spec)]
        for end in reversed(ends):
            if path := _find_path(spec[prefix.end() : end]):
                yield prefix.end(), end, path
                break
