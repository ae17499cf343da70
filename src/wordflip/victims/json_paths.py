"""The --answer path to a label in a JSON value."""

import re
from collections.abc import Sequence
from typing import Any


def get_at_path(value: Any, path: str) -> Any:
    """Return the value at `a.0.b` or `a[0].b`, or raise LookupError. `*` maps over a list."""
    return _follow_steps(value, re.findall(r"[^.\[\]]+", path.removeprefix("$")))


def _follow_steps(value: Any, steps: Sequence[str]) -> Any:
    if not steps:
        return value
    step, rest = steps[0], steps[1:]
    if isinstance(value, dict):
        return _follow_steps(value[step], rest)
    if isinstance(value, list) and step == "*":
        return [_follow_steps(item, rest) for item in value]
    if isinstance(value, list) and step.isdecimal():
        return _follow_steps(value[int(step)], rest)
    raise LookupError(step)
