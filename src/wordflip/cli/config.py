"""`--config`: a TOML file whose keys are a command's options."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from wordflip.errors import InputError, describe_error


def _load_config(context: typer.Context, file: str | None) -> None:
    if file is None:
        return
    try:
        table = tomllib.loads(Path(file).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {file} ({describe_error(error)}). Give --config a UTF-8 TOML file."
        ) from error
    is_repeatable = {p.name: p.multiple for p in context.command.params if p.name != "config"}
    context.default_map = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_")
        if name.startswith("no_") and isinstance(value, bool):
            name, value = name.removeprefix("no_"), not value
        if name not in is_repeatable:
            raise InputError(
                f"{file} sets {key}, which is no option of `{context.command_path}`. "
                "Its keys are the options that --help lists, at the top level."
            )
        context.default_map[name] = _to_cli_value(value, is_repeatable[name])


def _to_cli_value(value: Any, is_repeatable: bool) -> Any:
    """Convert a TOML value to its command-line form."""
    if isinstance(value, dict):
        return (
            [f"{name}={item}" for name, item in value.items()]
            if is_repeatable
            else json.dumps(value)
        )
    items = [str(item) for item in (value if isinstance(value, list) else [value])]
    return items if is_repeatable else ",".join(items)


Config = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="A TOML file of options. The command line overrides it.",
        callback=_load_config,
        is_eager=True,
    ),
]
