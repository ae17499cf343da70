"""How settings are declared and parsed."""

import inspect
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from wordflip.errors import InputError
from wordflip.settings.paths import resolve_settings


def parse_pairs(value: Any) -> dict[str, Any]:
    """Parse a mapping, or NAME=VALUE strings that may be joined by commas."""
    if isinstance(value, Mapping):
        return {str(name): item for name, item in value.items()}
    items = map(str, value if isinstance(value, list | tuple) else [value])
    parts = [p for item in items for p in (item.split(",") if item.count("=") > 1 else [item])]
    if not all("=" in part for part in parts):
        raise InputError("write it as NAME=VALUE")
    return {name.strip(): item.strip() for name, item in (part.split("=", 1) for part in parts)}


def _wrap_string(value: object) -> object:
    return [value] if isinstance(value, str) else value


Strings = Annotated[tuple[str, ...], BeforeValidator(_wrap_string)]
Pairs = Annotated[dict[str, Any], BeforeValidator(parse_pairs)]


def setting(default: object, metavar: str, description: str, **constraints: Any) -> Any:
    return Field(default, description=description, title=metavar, **constraints)


class Group(BaseModel):
    """Settings that several commands share."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True
    )
    heading: ClassVar[str] = "Options"
    """The section title in `--help`."""

    @classmethod
    def get_heading(cls, name: str) -> str:
        groups = (base for base in cls.__mro__ if issubclass(base, Group))
        return next(group.heading for group in groups if name in inspect.get_annotations(group))

    @classmethod
    def parse(cls, settings: Mapping[str, object]) -> Self:
        try:
            return cls(**resolve_settings(settings))
        except ValidationError as error:
            detail = error.errors()[0]
            name = str(detail["loc"][0])
            if detail["type"] == "extra_forbidden":
                known = ", ".join(sorted(cls.model_fields))
                raise InputError(f"There is no setting {name!r}. Choose from: {known}.") from None
            reason = detail["msg"].removeprefix("Value error, ")
            if detail["type"] == "less_than_equal" and "RATE" in str(cls.model_fields[name].title):
                reason += ", such as 0.2 for 20%"
            raise InputError(f"--{name.replace('_', '-')} is not valid: {reason}.") from None
