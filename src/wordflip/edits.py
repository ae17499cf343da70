"""The edits that may be applied to one text, indexed by site."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest
from typing import NamedTuple, Protocol

from wordflip.text import Edit, EditSet, Input, Text, get_field_names

MIXED = "mixed"
"""The kind of a flip whose edits are of several kinds."""
MIN_SLIP_LIMIT, TOKENS_PER_EXTRA_SLIP, MAX_SLIP_COUNT = 2, 60, 4
MIN_SLIP_DISTANCE = 2
_ARTICLE = re.compile(r"an?\s+\S")

type Substitution = tuple[str, str]


class EditSite(NamedTuple):
    """A span and its replacements, best first. An insertion has `start` equal to `end`."""

    field: int
    start: int
    end: int
    options: Sequence[str]
    pass_probabilities: Mapping[str, float] | None = None
    """For each option, the probability that a flip with it passes validation. None means 1."""


class EditSource(Protocol):
    """What a text needs to know about the transformation that proposed an edit."""

    max_edits: int | None
    is_everyday: bool
    substitutes_words: bool

    @property
    def kinds(self) -> Sequence[str]: ...

    def get_kind(self, before: str, after: str) -> str: ...
    def get_cost(self, before: str, after: str) -> int: ...


class EditableText(Text):
    """A text with its edit sites.

    A site that is exactly one token has that token's index. Every other site (a gap, a phrase, a
    whole field) has an index from `len(text)` on, and its content follows the tokens in `words`.
    """

    def __init__(self, text: Text, sites: Iterable[tuple[EditSource, EditSite]]) -> None:
        vars(self).update(vars(text))
        self.base = text
        self.words = list(text.words)
        self.spans = [token[:3] for token in text.tokens]
        self._sites: dict[int, list[tuple[EditSource, EditSite]]] = {}
        self._sources: dict[int, dict[str, EditSource]] = {}
        indices = {span: index for index, span in enumerate(self.spans)}
        for source, site in sites:
            index = indices.setdefault(site[:3], len(self.spans))
            if index == len(self.spans):
                self.spans.append(site[:3])
                self.words.append(self.fields[site.field][site.start : site.end])
            entries = self._sites.setdefault(index, [])
            for _, earlier in entries:  # An option belongs to the first kind that proposes it.
                if not (taken := set(earlier.options)).isdisjoint(site.options):
                    site = site._replace(options=[o for o in site.options if o not in taken])
            if site.options:
                entries.append((source, site))
        self.options = {
            index: _merge_options(self._sites[index])
            for index in sorted(self._sites)
            if self._sites[index]
        }
        self.has_only_substitutions = all(
            source.substitutes_words for entries in self._sites.values() for source, _ in entries
        )

    def list_sites(self) -> list[tuple[int, EditSource, EditSite]]:
        return [(index, *entry) for index, entries in self._sites.items() for entry in entries]

    def group_options_by_kind(self) -> dict[str, list[tuple[int, Sequence[str]]]]:
        """Return each kind's site indices, with the options of that kind there."""
        by_kind = defaultdict(list)
        for index, source, site in self.list_sites():
            if len(kinds := source.kinds) == 1:
                by_kind[kinds[0]].append((index, site.options))
                continue
            for option in site.options:
                by_kind[source.get_kind(self.words[index], option)].append((index, [option]))
        return by_kind

    def get_source(self, index: int, option: str) -> EditSource | None:
        """The transformation that proposed the option. None for a probe, such as a mask."""
        if (sources := self._sources.get(index)) is None:
            entries = self._sites.get(index, ())
            sources = self._sources[index] = {o: s for s, site in entries for o in site.options}
        return sources.get(option)

    def get_kind(self, index: int, option: str) -> str:
        source = self.get_source(index, option)
        return source.get_kind(self.words[index], option) if source else ""

    def get_pass_probabilities(self) -> Mapping[int, Mapping[str, float]]:
        by_index: dict[int, dict[str, float]] = defaultdict(dict)
        for index, _, site in self.list_sites():
            if known := site.pass_probabilities:
                by_index[index] |= {option: known[option] for option in site.options}
            else:
                by_index[index] |= dict.fromkeys(site.options, 1.0)
        return dict(by_index)

    def is_substitution(self, index: int, option: str) -> bool:
        if self.has_only_substitutions:
            return True
        source = self.get_source(index, option)
        return source is None or source.substitutes_words

    def get_cost(self, edits: EditSet) -> int:
        if self.has_only_substitutions:
            return len(edits)
        sources = ((self.get_source(i, option), i, option) for i, option in edits.items())
        return sum(s.get_cost(self.words[i], option) if s else 1 for s, i, option in sources)

    def is_allowed(self, edits: EditSet, cap: int) -> bool:
        """Whether the edits are options, within `cap` and each transformation's `max_edits`."""
        if len(edits) > cap or not all(o in self.options.get(i, ()) for i, o in edits.items()):
            return False
        if self.has_only_substitutions or len(edits) == 1:
            return True
        counts = Counter(self.get_source(*edit) for edit in edits.items())
        return (
            self.get_cost(edits) <= cap
            and all(n <= (source.max_edits or cap) for source, n in counts.items() if source)
            and self.are_plausible_slips([edit for edit in edits.items() if self.is_slip(*edit)])
        )

    def is_slip(self, index: int, option: str) -> bool:
        """Whether it is an everyday edit other than a substitution, such as a typo."""
        source = self.get_source(index, option)
        return source is not None and source.is_everyday and not source.substitutes_words

    @property
    def max_slip_count(self) -> int:
        return min(MAX_SLIP_COUNT, MIN_SLIP_LIMIT + len(self) // TOKENS_PER_EXTRA_SLIP)

    def are_plausible_slips(self, slips: Sequence[tuple[int, str]]) -> bool:
        """A person makes few slips, seldom side by side, and never the same one twice."""
        tokens = sorted(index for index, _ in slips if index < len(self))
        return (
            len(slips) <= self.max_slip_count
            and len({option.lower() for _, option in slips}) == len(slips)
            and all(second - first >= MIN_SLIP_DISTANCE for first, second in pairwise(tokens))
        )

    def resolve_conflicts(self, edits: EditSet) -> EditSet:
        """Two edits conflict if their spans overlap. Keep the narrower one."""
        if len(edits) < 2 or max(edits) < (token_count := len(self)):
            return edits
        kept = {index: option for index, option in edits.items() if index < token_count}
        extents = [self._get_extent(*edit) for edit in kept.items()]
        for index in sorted(edits.keys() - kept, key=lambda i: (len(self.words[i]), i)):
            field, start, end = self.spans[index]
            if not any(f == field and a < end and start < b for f, a, b in extents):
                kept[index] = edits[index]
                extents.append((field, start, end))
        return kept

    def _get_extent(self, index: int, option: str) -> tuple[int, int, int]:
        field, start, end = self.spans[index]
        has_article = index in self.after_article and self.is_substitution(index, option)
        return field, self.spans[index - 1][1] if has_article else start, end

    def describe(self, edits: EditSet) -> list[Edit]:
        names, described = get_field_names(self.original), []
        for index, field, start, end, replacement in self._locate_edits(edits):
            span = names[field], start, end, self.fields[field][start:end], replacement
            pair = self.words[index], edits[index]
            if source := self.get_source(index, edits[index]):
                described.append(Edit(*span, source.get_kind(*pair), source.get_cost(*pair)))
            else:
                described.append(Edit(*span))
        return described

    def render(self, edits: EditSet) -> Input:
        if self.has_only_substitutions:
            return super().render(edits)
        fields = list(self.fields)
        for _, field, start, end, replacement in reversed(self._locate_edits(edits)):
            fields[field] = fields[field][:start] + replacement + fields[field][end:]
        return fields[0] if len(fields) == 1 else (fields[0], fields[1])

    def _locate_edits(self, edits: EditSet) -> list[tuple[int, int, int, int, str]]:
        """Return the site index, field, start, end and replacement of each, in text order."""
        edits, located = self.resolve_conflicts(edits), []
        for index in sorted(edits, key=self.spans.__getitem__):
            (field, start, end), replacement = self.spans[index], edits[index]
            if index in self.after_article and self.is_substitution(index, replacement):
                edit = self.describe_substitution(index, edits)
                start, replacement = edit.start, edit.after
            located.append((index, field, start, end, replacement))
        return located


def _merge_options(entries: list[tuple[EditSource, EditSite]]) -> tuple[str, ...]:
    if len(entries) == 1:
        return tuple(entries[0][1].options)
    ranks = zip_longest(*(site.options for _, site in entries))
    return tuple([option for rank in ranks for option in rank if option is not None])


def get_flip_kind(kinds: Iterable[str]) -> str:
    first, *others = set(kinds)
    return MIXED if others else first


def get_substitution(edit: Edit) -> Substitution:
    """Return the lowercase word pair, without an article changed for agreement."""
    before, after = edit.before.lower(), edit.after.lower()
    if edit.kind == "synonym" and all(map(_ARTICLE.match, (before, after))):
        return before.split(maxsplit=1)[1], after.split(maxsplit=1)[1]
    return before, after


def apply_edits(original: Input, edits: Sequence[Edit]) -> Input:
    """`edits` must be sorted and must not overlap."""
    if isinstance(original, str):
        return _splice(original, edits)
    premise, hypothesis = (
        _splice(content, [edit for edit in edits if edit.field == name])
        for name, content in zip(get_field_names(original), original, strict=True)
    )
    return premise, hypothesis


def split_windows(text: Text, edits: Sequence[Edit], size: int) -> list[str]:
    """The edited text in windows of at most `size` of the original's tokens."""
    names = get_field_names(text.original)
    fields = sorted({token.field for token in text.tokens})
    # Offsets are into the edited fields joined, so a window can span both texts of a pair.
    offsets = {field: sum(len(text.fields[f]) for f in fields if f < field) for field in fields}
    content = "".join(text.fields[field] for field in fields)
    shifted = [
        replace(edit, start=offset + edit.start, end=offset + edit.end)
        for edit in edits
        for offset in [offsets.get(names.index(edit.field), 0)]
    ]
    ends = [edit.end for edit in shifted]
    cuts = [offsets[token.field] + token.start for token in text.tokens[size::size]]
    growth = [len(edit.after) - len(edit.before) for edit in shifted]
    cuts = sorted(max(0, cut + sum(growth[: bisect_left(ends, cut + 1)])) for cut in cuts)
    edited = _splice(content, shifted)
    return [edited[start:end].strip() for start, end in pairwise([0, *cuts, len(edited)])]


def _splice(content: str, edits: Sequence[Edit]) -> str:
    parts: list[str] = []
    offset = 0
    for edit in edits:
        parts += content[offset : edit.start], edit.after
        offset = edit.end
    return "".join(parts) + content[offset:]
