"""The phrase replacement rules of a language's data file. docs/kinds.md has their syntax."""

from collections.abc import Iterator
from functools import cache
from itertools import permutations
from typing import NamedTuple

from wordflip.edits import EditSite
from wordflip.languages import Language
from wordflip.text import match_case
from wordflip.transformations.passage import SENTENCE_MARKS, Passage, separate_clitics

_OPENING, _CLOSING = ' \n\t("“', ' \n\t.,;:!?)"”'


class _Context(NamedTuple):
    words: frozenset[str]
    is_negated: bool

    def matches(self, passage: Passage, index: int) -> bool:
        key = passage.keys[index] if 0 <= index < len(passage.keys) else ""
        if not passage.is_word(index):
            tags = ["EDGE", "START"] if index < 0 or key in SENTENCE_MARKS else ["EDGE"]
        elif passage.language.is_invariant(key):
            tags = ["INVARIANT"]
        else:
            tags = [] if key in passage.language.function_words else ["CONTENT"]
        return self.words.isdisjoint([key, *tags]) == self.is_negated


class RuleTable:
    def __init__(self, rules: str, language: Language) -> None:
        self._rules: dict[str, list[tuple[str, _Context, _Context]]] = {}
        for line in filter(None, map(str.strip, rules.splitlines())):
            body, _, contexts = line.partition(" : ")
            left, right = (_parse_context(c, language) for c in (contexts or "* _ *").split(" _ "))
            for source, target in _parse_pairs(body):
                for key in dict.fromkeys([source, separate_clitics(source, language)]):
                    self._rules.setdefault(key, []).append((target, left, right))
        self._prefixes = {key[:n] for key in self._rules for n in range(1, len(key) + 1)}

    def find_sites(self, passage: Passage) -> Iterator[EditSite]:
        keys = passage.keys
        for first in [n for n, key in enumerate(keys) if key in self._prefixes]:
            key, last = keys[first], first
            while key in self._prefixes:
                if key in self._rules and _is_replaceable(passage, first, last):
                    yield from self._create_sites(passage, key, first, last)
                if (last := last + 1) == len(keys):
                    break
                key += passage.get_gap(last - 1) + keys[last]

    def _create_sites(
        self, passage: Passage, key: str, first: int, last: int
    ) -> Iterator[EditSite]:
        site = passage.create_site(first, last, [])
        before, options = passage.content[site.start : site.end], []
        for target, left, right in self._rules[key]:
            if not (left.matches(passage, first - 1) and right.matches(passage, last + 1)):
                continue
            if target:
                option = passage.match_tokenization(target)
                option = option.upper() if passage.is_upper else match_case(before, option)
                options.append(option.replace("'", "’") if "’" in passage.content else option)
            elif last + 1 < len(passage.tokens):
                yield site._replace(end=passage.tokens[last + 1].start, options=[""])
        if options:
            yield site._replace(options=options)


@cache
def load_rules(language: Language, kind: str) -> RuleTable:
    return RuleTable(language.tables.get(kind, {}).get("rules", ""), language)


def _is_replaceable(passage: Passage, first: int, last: int) -> bool:
    """Whether the tokens are whole words, outside any name, code or compound such as and/or."""
    start, end = passage.tokens[first].start, passage.tokens[last].end
    if passage.language.word_separator and not (
        passage.content[start - 1 : start] in _OPENING
        and passage.content[end : end + 1] in _CLOSING
    ):
        return False
    return not any(map(passage.is_name_or_code, range(first, last + 1)))


def _parse_pairs(body: str) -> Iterator[tuple[str, str]]:
    for rule in body.split("; "):
        source, arrow, targets = rule.partition(" > ")
        if arrow:
            for target in targets.split(" | "):
                yield source, target.replace("∅", "").replace("␣", " ")
        else:
            yield from permutations(rule.split(" = "), 2)


def _parse_context(context: str, language: Language) -> _Context:
    words: set[str] = set()
    for item in context.removeprefix("!").split("|"):
        words |= language.get_words(item[1:]) if item.startswith("$") else {item} - {"*"}
    return _Context(frozenset(words), context.startswith(("!", "*")))
