"""Parsing and loading of the --candidates specification."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from wordflip.candidates.base import Source
from wordflip.candidates.chinese import Glyph, Pinyin, Split
from wordflip.candidates.counter_fitted import download_counter_fitted
from wordflip.candidates.kinds import GLYPH, SOUND, SPLIT, SUBSTITUTION_KINDS, SYNONYM
from wordflip.candidates.masked_lm import MaskedLM
from wordflip.candidates.merging import Candidates
from wordflip.candidates.table import build_table, read_table
from wordflip.candidates.thesaurus import Thesaurus
from wordflip.candidates.vectors import Vectors
from wordflip.candidates.wordnet import WordNet
from wordflip.errors import InputError
from wordflip.languages import Language
from wordflip.plugins import instantiate_plugin, load_object, require_identity

_FROM_FILE: dict[str, Callable[[Path], Source]] = {"table": read_table, "vectors": Vectors}
_BUILT_IN: dict[str, Callable[[], Source]] = {
    "counter-fitted": lambda: Vectors(download_counter_fitted()),
    "thesaurus": Thesaurus,
    "wordnet": WordNet,
    "pinyin": Pinyin,
    "glyph": Glyph,
    "split": Split,
}
# Each source ignores words in other scripts and loads its data lazily.
_DEFAULT_SYNONYMS = {"natural": "thesaurus", "paper": "wordnet"}
_RESPELLINGS = {SOUND: "pinyin", GLYPH: "glyph", SPLIT: "split"}
_KINDS = {*_FROM_FILE, *_BUILT_IN, "mlm", "py", "default"}


def load_candidates(
    spec: str | Mapping[str, Sequence[str]] | Source | None,
    language: Language,
    profile: str = "paper",
    device: str | None = None,
    default_kinds: Sequence[str] = SUBSTITUTION_KINDS,
    named_kinds: Sequence[str] = (),
) -> Candidates:
    """`default_kinds` are what the source "default" provides. `named_kinds` are always provided."""
    by_kind = {SYNONYM: _DEFAULT_SYNONYMS[profile]} | _RESPELLINGS
    if isinstance(spec, Source):
        name, sources = type(spec).__name__, [_check_identity(spec)]
    elif isinstance(spec, Mapping):
        name, sources = "table", [build_table(spec)]
    elif isinstance(spec, str | None):
        parts = _parse_spec("default" if spec is None else spec)
        name = ",".join(f"{kind}:{Path(value).name}" if value else kind for kind, value in parts)
        defaults = [(by_kind[kind], "") for kind in default_kinds]
        expanded = (p for part in parts for p in (defaults if part == ("default", "") else [part]))
        sources = [_load_source(*part, language, device) for part in expanded]
    else:
        raise _build_spec_error(spec)
    loaded = {source.identity for source in sources}
    missing = [_RESPELLINGS[k] for k in named_kinds if k != SYNONYM and by_kind[k] not in loaded]
    return Candidates(name, [*sources, *(_BUILT_IN[source]() for source in missing)])


def _parse_spec(spec: str) -> list[tuple[str, str]]:
    """Return (kind, argument) pairs. A comma not followed by a kind is part of a path."""
    parts: list[tuple[str, str]] = []
    for piece in spec.split(","):
        kind, _, value = piece.strip().partition(":")
        if kind in _KINDS:
            parts.append((kind, value))
        elif parts and parts[-1][0] in _FROM_FILE and not Path(parts[-1][1]).is_file():
            parts[-1] = parts[-1][0], f"{parts[-1][1]},{piece}"
        else:
            raise _build_spec_error(piece)
    return list(dict.fromkeys(parts))


def _load_source(kind: str, value: str, language: Language, device: str | None) -> Source:
    if kind == "py":
        return _load_plugin(value)
    if kind == "mlm":
        return MaskedLM(value or language.masked_lm, device)
    if kind in _FROM_FILE and value:
        return _FROM_FILE[kind](Path(value).expanduser())
    if kind in _FROM_FILE or value:
        raise _build_spec_error(f"{kind}:{value}")
    return _BUILT_IN[kind]()


def _load_plugin(spec: str) -> Source:
    """Load a Source instance, Source subclass or mapping from a Python file."""
    plugin = load_object(spec)
    if isinstance(plugin, Mapping):
        return build_table(plugin)
    if isinstance(plugin, type) and issubclass(plugin, Source):
        plugin = instantiate_plugin(plugin)
    if not isinstance(plugin, Source):
        raise InputError(
            f"py:{spec} is a {type(plugin).__name__}. Name a wordflip.candidates.Source or "
            "WordSource, or a mapping from each word to its replacements."
        )
    return _check_identity(plugin)


def _check_identity(source: Source) -> Source:
    require_identity(source, "its words do")
    return source


def _build_spec_error(spec: object) -> InputError:
    return InputError(
        f"Unknown candidate source {spec!r:.80}. Choose from default, {', '.join(_BUILT_IN)}, mlm, "
        "mlm:NAME, table:FILE, vectors:FILE and py:FILE.py:NAME, joined by commas."
    )
