"""From `--kinds` and the other edit settings to an `Editor`."""

import importlib
import inspect
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from wordflip.cache import digest, digest_file
from wordflip.candidates import load_candidates
from wordflip.candidates.kinds import SUBSTITUTION_KINDS, SYNONYM
from wordflip.constraints.natural import NaturalConstraint
from wordflip.constraints.user import UserConstraint
from wordflip.edits import MIXED
from wordflip.errors import InputError
from wordflip.languages import CHINESE, ENGLISH, RowIdentifier, Tokenizer, load_language
from wordflip.languages.language import EVERYDAY_KINDS
from wordflip.plugins import instantiate_plugin, load_object
from wordflip.settings import EditSettings
from wordflip.text import Input
from wordflip.transformations.base import Transformation
from wordflip.transformations.editor import Editor
from wordflip.transformations.function import FunctionTransformation
from wordflip.transformations.substitution import Substitution

BUILT_IN_KINDS = (*EVERYDAY_KINDS, "name", "disguise", "padding", "rephrase")
"""Each is the class of that name in the module of that name, imported only when selected."""


def load_editor(settings: EditSettings, inputs: Sequence[Input], device: str | None) -> Editor:
    identifier = RowIdentifier(inputs, settings.language)
    language = identifier.get_main_language()
    source_language = CHINESE if language is CHINESE else ENGLISH
    is_natural = settings.profile == "natural"
    requested = list(_split_kinds(settings.kinds))
    if settings.rewriter is not None:
        requested.append("rephrase")
    elif "rephrase" in requested:
        raise InputError("The kind rephrase needs a language model. Name one with --rewriter.")
    defaults = source_language.substitution_kinds
    if is_natural:
        available = {kind for code in identifier.shares for kind in load_language(code).kinds}
        uses_synonyms = SYNONYM in available or settings.candidates is not None
        defaults = (*defaults * uses_synonyms, *(k for k in EVERYDAY_KINDS if k in available))
    expanded = [k for item in requested for k in (defaults if item == "default" else [item])]
    kinds = [kind for n, kind in enumerate(expanded) if kind not in expanded[:n]]
    transformations = [_load_kind(kind) for kind in kinds if kind not in SUBSTITUTION_KINDS]
    substitution = None
    if selected := [kind for kind in SUBSTITUTION_KINDS if kind in kinds]:
        # A few Chinese words in an English file are respelled too.
        default_kinds = SUBSTITUTION_KINDS if "default" in requested else selected
        named_kinds = [kind for kind in selected if kind in requested]
        candidates = load_candidates(
            settings.candidates,
            source_language,
            settings.profile,
            device,
            default_kinds,
            named_kinds,
        )
        if not transformations and not candidates.supports_any_language:
            _check_language(identifier, candidates.name)
        constraint = NaturalConstraint(candidates.is_user_provided, device) if is_natural else None
        substitution = Substitution(candidates, constraint, selected, source_language)
        transformations.insert(0, substitution)
    if settings.candidates is not None and SYNONYM not in kinds:
        raise InputError("--candidates sets the sources of synonym. Add synonym to --kinds.")
    _check_names(transformations)
    phrases = substitution.candidates.phrases if substitution else ()
    tokenize = Tokenizer(settings.protect, settings.edit, is_natural, phrases, identifier)
    user_constraint = None if settings.check is None else UserConstraint(settings.check)
    return Editor(language, tokenize, transformations, user_constraint)


def _check_language(identifier: RowIdentifier, candidates_name: str) -> None:
    """Refuse a run of built-in word substitutions if most rows are in another language."""
    shares = {load_language(code): share for code, share in identifier.shares.items()}
    foreign = [language for language in shares if not language.substitution_kinds]
    if sum(shares[language] for language in foreign) > 0.5:
        raise InputError(
            f"Most rows are in neither English nor Chinese (language: {foreign[0].code}), and "
            f"--candidates {candidates_name} supports only those. Specify --candidates table:FILE, "
            "add --kinds such as typo, or override the detection with --language english."
        )


def _split_kinds(kinds: object) -> Iterator[object]:
    items = kinds if isinstance(kinds, list | tuple) else ["default" if kinds is None else kinds]
    if not items:
        raise InputError("--kinds is empty. Name at least one kind, such as default.")
    for item in items:
        if isinstance(item, str):
            parts = map(str.strip, item.split(","))
            yield from (part if part.startswith("py:") else part.lower() for part in parts)
        else:
            yield item


def _load_kind(kind: object) -> Transformation:
    if isinstance(kind, str) and kind in BUILT_IN_KINDS:
        kind = getattr(importlib.import_module(f"{__package__}.{kind}"), kind.title())
    name, file_identity = getattr(kind, "__name__", type(kind).__name__), None
    if isinstance(kind, str) and kind.startswith("py:"):
        file, _, name = kind.removeprefix("py:").rpartition(":")
        kind = load_object(kind.removeprefix("py:"))
        file_identity = digest_file(Path(file).expanduser())
    if isinstance(kind, type) and issubclass(kind, Transformation):
        kind = instantiate_plugin(kind)
    if isinstance(kind, Transformation):
        if not isinstance(getattr(kind, "name", None), str):
            raise InputError(f'Give {type(kind).__name__} a name, such as `name = "greeting"`.')
        return kind
    if callable(kind):
        return FunctionTransformation(kind, name.strip("<>"), file_identity or _digest_source(kind))
    names = ", ".join(["default", *SUBSTITUTION_KINDS, *BUILT_IN_KINDS])
    raise InputError(f"There is no kind {kind!r:.80}. Choose from {names} and py:FILE.py:NAME.")


def _digest_source(function: object) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)  # type: ignore[arg-type]
    constants = [value for value in code.co_consts if isinstance(value, str)] if code else []
    return digest(repr([code and code.co_code, constants])).hex()[:16]


def _check_names(transformations: Sequence[Transformation]) -> None:
    """Number the functions that share a name, such as lambdas. Refuse any other duplicate."""
    counts = Counter([MIXED])
    for transformation in transformations:
        counts.update(names := list(transformation.kinds))
        if (count := max(counts[name] for name in names)) > 1:
            if not isinstance(transformation, FunctionTransformation):
                raise InputError(f"Two kinds are named {transformation.name}. Rename one.")
            transformation.name += f"_{count}"
