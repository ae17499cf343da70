"""Lexical constraints on English substitutions."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property, partial

from wordflip.candidates.inflection import analyze_word, get_word_forms
from wordflip.candidates.thesaurus import ALL_SENSES, ANYWHERE, DEGREE, SOME_SENSES, get_synonyms
from wordflip.candidates.vocabulary import get_frequencies
from wordflip.candidates.wordnet import get_antonyms
from wordflip.constraints.natural.phrases import is_in_compound, is_in_set_phrase
from wordflip.constraints.natural.pos import estimate_pos, get_dominant_pos, get_word
from wordflip.constraints.natural.terms import FieldTerms, get_stems, is_sentiment_word
from wordflip.constraints.natural.thresholds import (
    INTERCHANGEABLE,
    RULE_CHECKED,
    SENSE_DEPENDENT,
    UNAMBIGUOUS,
    UNLISTED,
    USER_PROVIDED,
    USER_TERM,
    IsUserProvided,
    Thresholds,
)
from wordflip.languages.function_words import is_function_word, is_negation, is_number
from wordflip.languages.word_list import load_word_list
from wordflip.text import Text, get_article

_MIN_POS_PROBABILITY = 0.7
_REPEAT_WINDOW = 6
_MAX_HEADLINE_LENGTH = 10
_MAX_ACRONYM_FREQUENCY = 3e-5
_SENTENCE_ENDS = ("", ".", "!", "?")
_COMPLEMENTS = frozenset(["that", "to", "for", "as"])
_PARTICLES = frozenset(["up", "down", "out", "off", "away", "back", "over", "around", "along"])
_OBJECTS = frozenset(["it", "them", "me", "you", "him", "her", "us", "this", "that"])
_DETERMINERS = frozenset(["a", "an", "the", "my", "your", "his", "its", "our", "their", "by"])
_SUBJECTS = frozenset(["i", "you", "he", "she", "it", "we", "they", "has", "have", "had"])
_PREPOSITIONS = frozenset(["to", "for", "of", "with", "about", "at", "from", "on", "that"])
_QUOTES = frozenset("\"'`“”‘")  # A word alone in quotes is mentioned, not used.
_NEGATING_AFFIX = re.compile(r"^(?:un|in|im|il|ir|dis|non-?|anti-?|mis)|(?:less|ful)(?=(?:ly)?$)")
_CODE = re.compile(r"[a-z].*[\d._@/&+]|\d.*[a-z]")
_HONORIFICS = frozenset(["mr", "mrs", "ms", "miss", "dr", "prof", "sir", "saint", "st", "mount"])
_NAME_SUFFIX = re.compile(
    "valley|street|road|avenue|lake|river|island|bay|beach|park|city|county|university|college"
    "|airlines|airways|inc|ltd|corp|llc"
)
_REGION_SUFFIX = re.compile("east|west|north|south|league|conference|cup|bowl|series")
_FOREIGN = ("es", "fr", "de", "it")


class Sentence:
    def __init__(self, text: Text, is_provided: IsUserProvided, terms: FieldTerms) -> None:
        self._text, self._is_provided, self._terms = text, is_provided, terms
        self._words = [word.lower().replace("’", "'") for word in text.words]
        self._estimate_pos = cache(partial(estimate_pos, self._words))
        self._in_compound = cache(partial(is_in_compound, self._words))

    def filter_candidates(self, position: int, candidates: Sequence[str]) -> dict[str, float]:
        is_fixed = self._is_fixed(position)
        nearby = self._words[max(0, position - _REPEAT_WINDOW) : position + _REPEAT_WINDOW + 1]
        return {
            other: thresholds.pass_probability
            for other in candidates
            if (not (is_fixed or other.lower() in nearby) or self._is_user_term(position, other))
            and self._agrees_with_article(position, other)
            and (thresholds := self.get_thresholds(position, other))
            and (
                thresholds in (USER_TERM, USER_PROVIDED)
                or self._keeps_wording(position, other.lower(), thresholds)
            )
        }

    def _keeps_wording(self, position: int, new: str, thresholds: Thresholds) -> bool:
        """Reject edits of the field's terms and of acronyms, and clashes with a nearby word."""
        word, terms = self._words[position], self._terms
        if terms.is_in_label(word) or terms.is_in_label(new) or self._is_acronym(position):
            return False
        # Texts that use both "film" and "movie" show that either is the field's word.
        if terms.is_frequent(word) and not (
            thresholds is INTERCHANGEABLE and terms.is_frequent(new)
        ):
            return False
        before = self._words[max(0, position - _REPEAT_WINDOW) : position]
        after = self._words[position + 1 : position + _REPEAT_WINDOW + 1]
        if " " in new and new.split()[-1] in _PARTICLES and _OBJECTS.intersection(after[:1]):
            return False  # The pronoun would have to move: "turn down it".
        stems = {
            s for piece in new.split() if not is_function_word(piece) for s in get_stems(piece)
        }
        return all(stems.isdisjoint(get_stems(other)) for other in before + after)

    def _is_acronym(self, position: int) -> bool:
        """Capitals are emphasis only on a sentiment word, or a common word of an all-caps text."""
        word = self._words[position]
        if not self._text.words[position].isupper() or is_sentiment_word(word):
            return False
        is_common = get_frequencies("en").get(word, 0) > _MAX_ACRONYM_FREQUENCY
        return not (is_common and self._is_uppercase)

    @cached_property
    def _is_uppercase(self) -> bool:
        return "".join(self._text.words).isupper()

    def _is_user_term(self, position: int, other: str) -> bool:
        """Return whether a user table replaces a phrase, code, name or jargon word here."""
        word, new = self._words[position], other.lower()
        if not self._is_provided(word, other) or _count_negations(word) != _count_negations(new):
            return False
        if len(word.split()) > 1 or _CODE.search(word):
            return True
        if is_number(word) or is_function_word(word) or is_function_word(new):
            return False
        original = self._text.words[position]
        if _is_capitalised(other[1:]) or (original.islower() and other != new):
            return True
        if self._is_name(position):
            # A synonym for "happy" does not apply to "Happy Valley".
            previous = get_word(self._text.words, position - 1) if position > 1 else ""
            adjacent = (previous, get_word(self._text.words, position + 1))
            return not analyze_word(new) or not any(map(_is_capitalised, adjacent))
        return " " not in new and not analyze_word(new) and _is_safe(word, new, True)

    def get_thresholds(self, position: int, other: str) -> Thresholds | None:
        """Return the thresholds for a substitution, or None to reject it."""
        if self._is_user_term(position, other):
            return USER_TERM
        word, new = self._words[position], other.lower()
        is_standalone = not self._in_compound(position)
        is_provided = is_standalone and self._is_provided(word, other)
        if is_provided and _has_same_form(word, new, None) and _is_safe(word, new, True):
            return USER_PROVIDED
        for synonym, usages in get_synonyms(word).items():
            if synonym.lower() == new:
                matching = [u for u in usages if self._matches_context(position, u.context)]
                unbound = [u for u in matching if not self._is_bound(position, u.context)]
                if any(usage.marker == ALL_SENSES for usage in unbound):
                    return INTERCHANGEABLE
                if contexts := {usage.context for usage in unbound if usage.marker != SOME_SENSES}:
                    return RULE_CHECKED if contexts.isdisjoint(("NOUN", "VERB")) else UNAMBIGUOUS
                return SENSE_DEPENDENT if matching else None
        probabilities = self._estimate_pos(position).items()
        likely = frozenset(pos for pos, p in probabilities if p >= 1 - _MIN_POS_PROBABILITY)
        is_safe = is_standalone and _has_same_form(word, new, likely) and _is_safe(word, new, False)
        return UNLISTED if is_safe else None

    def _is_bound(self, position: int, context: str) -> bool:
        """Detect collocations such as "perfect for", "works great" and "plot twist"."""
        before, after = (get_word(self._words, position + step) for step in (-1, 1))
        if context == "NOUN":
            return "NOUN" in (get_dominant_pos(before), get_dominant_pos(after))
        if context == "ADJ" and (is_negation(before) or before.startswith("work")):
            return True
        return context in ("ADJ", "VERB") and after in _PREPOSITIONS

    def _is_fixed(self, position: int) -> bool:
        word = self._words[position]
        return (
            word in ("a", "an")
            or is_negation(word)
            or is_number(word)
            or self._is_name(position)
            or self._is_lowercase_name(position)
            or all(get_word(self._words, position + step) in _QUOTES for step in (-1, 1))
            or is_in_set_phrase(self._words, position)
        )

    def _is_name(self, position: int) -> bool:
        before, word, after = (get_word(self._text.words, position + step) for step in (-1, 0, 1))
        if len(word) <= 2 and word.isupper():
            return True
        if word.istitle() and self._is_title_case:
            return self._is_name_in_title(position)
        if not _is_capitalised(word) or position < self._headline_length:
            return False
        starts_sentence = before in _SENTENCE_ENDS or before.startswith("<")
        return not starts_sentence or not word[1:].islower() or _is_capitalised(after)

    def _is_lowercase_name(self, position: int) -> bool:
        """Detect names such as "big east" from adjacent words, in a text without capitals."""
        before, after = (get_word(self._words, position + step) for step in (-1, 1))
        has_suffix = _NAME_SUFFIX.fullmatch(after) or _REGION_SUFFIX.fullmatch(after)
        is_name = before in _HONORIFICS or (bool(has_suffix) and before not in ("a", "an"))
        return is_name and "".join(self._text.words).islower()

    @cached_property
    def _is_title_case(self) -> bool:
        """Whether nearly all content words are capitalized, so that case does not mark names."""
        words = [word for word in self._text.words if word.isalpha()]
        content_words = [word for word in words if not is_function_word(word)]
        # In "It is Target", the only capitalized content word is a name.
        candidates = content_words if len(content_words) > 1 else words
        return 10 * sum(not word[0].isupper() for word in candidates) <= len(candidates)

    def _is_name_in_title(self, position: int) -> bool:
        before, word, after = (get_word(self._words, position + step) for step in (-1, 0, 1))
        if before == ".":
            before = get_word(self._words, position - 2)
        return (
            before in _HONORIFICS
            or any(map(_NAME_SUFFIX.fullmatch, (word, after)))
            or any(
                w.isalpha() and not is_function_word(w) and not analyze_word(w)
                for w in (word, after)
            )
        )

    @cached_property
    def _headline_length(self) -> int:
        """The length of an opening such as "A Great Little Book!", whose capitals name nothing."""
        words = self._text.words
        prefix = words[:_MAX_HEADLINE_LENGTH]
        end = next((i for i, word in enumerate(prefix) if word in _SENTENCE_ENDS), 0)
        content = [word for word in words[:end] if word.isalpha() and not is_function_word(word)]
        # A title of a work or a product usually recurs.
        repeated = set(content).intersection(words[end:])
        is_title = all(word.istitle() and analyze_word(word.lower()) for word in content)
        return end if is_title and len(repeated) < 2 else 0

    def _agrees_with_article(self, position: int, other: str) -> bool:
        """Return False if a protected or non-adjacent article would have to change."""
        words = self._words
        before = [word for word in words[max(0, position - 2) : position] if word[0].isalnum()]
        return (
            position in self._text.after_article
            or before[-1:] not in (["a"], ["an"])
            or get_article(other) == get_article(words[position])
        )

    def _matches_context(self, position: int, context: str) -> bool:
        words = self._words
        before, after, third = (get_word(words, position + step) for step in (-1, 1, 2))
        if " _ " in context:
            left, right = context.split(" _ ")
            return _matches(left, before) and _matches(right, after)
        if self._in_compound(position):
            return False
        if context == ANYWHERE:
            return True
        if context == DEGREE:
            # "Not very good" and "so good that" depend on the exact word.
            pos = get_dominant_pos(after)
            graded = pos == "ADJ" or (pos == "ADV" and after.endswith("ly"))
            bound = _COMPLEMENTS.intersection(words[position + 2 : position + 4])
            negated = any(map(is_negation, words[max(0, position - 3) : position]))
            return graded and not bound and not negated
        phrasal = after in _PARTICLES or (after in _OBJECTS and third in _PARTICLES)
        if (context == "VERB" and phrasal) or (context == "ADV" and is_negation(before)):
            return False
        # With no subject or object, "boring" is an adjective, however WordNet counts it.
        participle = context == "ADJ" and words[position].endswith(("ing", "ed"))
        if participle and after not in _OBJECTS | _DETERMINERS and before not in _SUBJECTS:
            return True
        return self._estimate_pos(position).get(context, 0) >= _MIN_POS_PROBABILITY


def _count_negations(phrase: str) -> int:
    return sum(map(is_negation, phrase.split()))


def _is_capitalised(word: str) -> bool:
    return not word.isupper() and word != word.lower() and word[:2] not in ("I'", "I’")


@cache
def _matches(pattern: str, word: str) -> bool:
    names = {"*", word, get_dominant_pos(word) if any(map(str.isalnum, word)) else "."}
    if word in _SENTENCE_ENDS:
        names.add("START")
    return names.isdisjoint(pattern.removeprefix("!").split("|")) == pattern.startswith("!")


@cache
def _has_same_form(word: str, other: str, allowed_pos: frozenset[str] | None) -> bool:
    """Compare part of speech and inflection. `allowed_pos=None` accepts unknown words."""
    analyses, others = analyze_word(word), analyze_word(other)
    if allowed_pos is None and not (analyses and others):
        return True
    return any(
        a.pos == b.pos and set(a.tags) <= set(b.tags) and bool(a.tags) == bool(b.tags)
        for a in analyses
        for b in others
        if allowed_pos is None or a.pos in allowed_pos
    )


@cache
def _is_safe(word: str, other: str, is_provided: bool) -> bool:
    """Reject antonyms, negations, numbers, inflections, misspellings and foreign words."""
    if any(is_negation(piece) or is_number(piece) for piece in other.split()):
        return False
    if other in get_antonyms(word) or word in get_antonyms(other) or other in get_word_forms(word):
        return False
    if _NEGATING_AFFIX.sub("", word) == _NEGATING_AFFIX.sub("", other):
        return False
    if " " in other or analyze_word(other):
        return is_provided or other in get_frequencies("en")
    misspelt = SequenceMatcher(None, word, other).ratio() >= 0.75
    return is_provided and not (analyze_word(word) and (misspelt or _is_foreign(other)))


def _is_foreign(word: str) -> bool:
    english = get_frequencies("en").get(word, 0)
    word_lists = (load_word_list(code, "small") for code in _FOREIGN)
    return any(words.frequencies.get(word, 0) > 20 * english for words in word_lists)
