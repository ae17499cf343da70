"""Command-line options generated from settings groups."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any, get_origin

import typer
from typer.core import TyperCommand

from wordflip.cli.config import Config
from wordflip.settings import Group
from wordflip.settings.model import MODEL_SPEC_FORMATS

Command = Callable[..., None]

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A CSV, TSV, JSON, JSON Lines, Parquet, xlsx or text file."
    ),
]
RunDirectory = Annotated[str, typer.Argument(metavar="DIR", help="The --out of an attack.")]
Model = Annotated[str, typer.Option(metavar="SPEC", help=f"{MODEL_SPEC_FORMATS}.")]
Out = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="Where to save the run. Give it again to resume."),
]


class SectionedCommand(TyperCommand):
    """Groups help under headings without importing Rich, which is slow."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                heading = getattr(parameter, "rich_help_panel", None) or "Options"
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def with_settings(
    *groups: type[Group], exclude: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Pass a command's `**settings` the options that the user gave, as unparsed strings."""
    fields = {name: group for group in groups for name in group.model_fields if name not in exclude}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**options: Any) -> None:
            del options["config"]
            command(**{k: v for k, v in options.items() if k not in fields or v not in (None, [])})

        declared = list(inspect.signature(command).parameters.values())[:-1]
        generated = [_make_parameter("config", Config)]
        generated += [
            _make_parameter(name, _make_option(name, group)) for name, group in fields.items()
        ]
        wrapper.__signature__ = inspect.Signature([*declared, *generated])  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in [*declared, *generated]}
        return wrapper

    return decorate


def _make_parameter(name: str, annotation: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=None, annotation=annotation)


def _make_option(name: str, group: type[Group]) -> Any:
    flag, field = name.replace("_", "-"), group.model_fields[name]
    kind: Any = list[str] if get_origin(field.annotation) in (tuple, dict) else str
    flags, default_hint = f"--{flag}", f"  [default: {field.default}]" if field.default else ""
    if field.annotation is bool:
        kind, flags, default_hint = bool, f"--{flag}/--no-{flag}", ""
    elif field.default == 0:
        default_hint = "  [default: 0]"
    option = typer.Option(
        flags,
        metavar=field.title or None,
        help=f"{field.description}{default_hint}",
        rich_help_panel=group.get_heading(name),
    )
    return Annotated[kind | None, option]
