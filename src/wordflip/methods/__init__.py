"""The registry of search methods."""

import dataclasses
import importlib
from collections.abc import Mapping
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError

from wordflip.errors import InputError
from wordflip.methods.base import Learner, Method
from wordflip.plugins import instantiate_plugin, load_object

# Module name to class name. A module is imported only when its method is selected.
METHODS = {
    "bayes": "Bayes",
    "pivot": "Pivot",
    "wordblitz": "WordBlitz",
    "hlbb": "HLBB",
    "texthoaxer": "TextHoaxer",
    "leapattack": "LeapAttack",
    "texthacker": "TextHacker",
    "limeattack": "LimeAttack",
    "viwhard": "VIWHard",
    "hygload": "HyGload",
    "hqa": "HQA",
    "random": "Random",
}


def load_method(spec: object, options: Mapping[str, Any]) -> Method | Learner:
    """Load a method from a name, py:FILE.py:CLASS, class or instance, and apply `options`."""
    method: Any = spec
    if isinstance(spec, str) and spec.startswith("py:"):
        method = load_object(spec.removeprefix("py:"))
    elif (name := str(spec).strip().lower()) in METHODS:
        method = getattr(importlib.import_module(f"{__name__}.{name}"), METHODS[name])
    if isinstance(method, type) and issubclass(method, Method | Learner):
        method = instantiate_plugin(method)
    if not isinstance(method, Method | Learner):
        raise InputError(f"Unknown method {spec!r}. Expected one of: {', '.join(METHODS)}.")
    if not isinstance(getattr(method, "name", None), str):
        raise InputError(f'{type(method).__name__} needs a name, such as `name = "my-search"`.')
    return _apply_options(method, options) if options else method


def get_method_settings(method: Any) -> dict[str, Any]:
    return dataclasses.asdict(method) if dataclasses.is_dataclass(type(method)) else {}


def _apply_options(method: Any, options: Mapping[str, Any]) -> Any:
    settings, types = get_method_settings(method), get_type_hints(type(method), include_extras=True)
    changes = {}
    for key, value in options.items():
        name = key.replace("-", "_")
        if name not in settings:
            raise InputError(
                f"{method.name} has no option {key!r}. "
                f"Valid options: {', '.join(settings) or 'none'}."
            )
        try:
            changes[name] = TypeAdapter(types[name]).validate_python(value)
        except ValidationError as error:
            raise InputError(f"--option {key} is not valid: {error.errors()[0]['msg']}.") from None
    return dataclasses.replace(method, **changes)
