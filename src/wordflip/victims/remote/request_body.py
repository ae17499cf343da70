"""The JSON body of a request."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from wordflip.errors import InputError
from wordflip.text import Input
from wordflip.victims.remote.secrets import VARIABLE
from wordflip.victims.templates import PLACEHOLDER, check_placeholders, fill_template, read_template

REPEAT = "..."
"""In a body, `[ITEM, "..."]` is a list with one ITEM for each text of a batch."""


def load_json(source: Any) -> Any:
    """Parse --body from JSON text, a file path, or Python lists and dicts."""
    if isinstance(source, str) and not source.lstrip().startswith(("{", "[", '"')):
        source = read_template(source, "--body", "JSON")
    try:
        return json.loads(source if isinstance(source, str) else json.dumps(source))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f'--body is not valid JSON ({error}). Write it like {{"input": "{{text}}"}}.'
        ) from None


class Body:
    """Texts are inserted as JSON values, so they cannot alter the request's structure."""

    def __init__(self, template: Any) -> None:
        self.template = template
        self._placeholders = set(PLACEHOLDER.findall(json.dumps(template)))
        if not self._placeholders:
            raise InputError('--body has no placeholder. Add "{text}" to it.')
        self.batched = fill_json(template) != template
        if self.batched and PLACEHOLDER.search(json.dumps(fill_json(template))):
            raise InputError(f'In a batch --body, the text must be inside [ITEM, "{REPEAT}"].')

    def render(self, inputs: Sequence[Input], variables: Mapping[str, str] | None = None) -> Any:
        check_placeholders(self._placeholders, inputs[0], "--body")
        return fill_json(self.template, inputs, inputs[0], variables)


def fill_json(
    node: Any,
    inputs: Sequence[Input] = (),
    item: Input | None = None,
    variables: Mapping[str, str] | None = None,
) -> Any:
    """Substitute texts and `${NAME}` variables, without scanning either for the other."""
    match node:
        case str():
            parts = VARIABLE.split(node) if variables else [node]
            if item is not None:
                parts[::2] = [fill_template(part, item) for part in parts[::2]]
            if variables:
                parts[1::2] = [variables[name] for name in parts[1::2]]
            return "".join(parts)
        case dict():
            return {key: fill_json(value, inputs, item, variables) for key, value in node.items()}
        case [element, last] if last == REPEAT:
            return [fill_json(element, inputs, batch_item, variables) for batch_item in inputs]
        case list():
            return [fill_json(value, inputs, item, variables) for value in node]
    return node
