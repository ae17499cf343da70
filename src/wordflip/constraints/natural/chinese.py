"""Lexical constraints that keep Chinese edits readable."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

from wordflip.candidates.chinese import STROKES, get_decompositions, get_syllables
from wordflip.candidates.kinds import SOUND, SPLIT, Respelling, classify_respelling
from wordflip.candidates.thesaurus import get_synonyms
from wordflip.candidates.vocabulary import get_common_characters, get_frequencies, is_han
from wordflip.constraints.natural.pos import get_word
from wordflip.constraints.natural.thresholds import IsUserProvided
from wordflip.languages.function_words import is_function_word, is_negation, is_number
from wordflip.text import Text

_PASS_PROBABILITY = 0.95
_MIN_FREQUENCY = 2e-6  # Readers cannot recover rarer words.
_STANDALONE_FREQUENCY = 1e-5
_MODIFIERS = frozenset("好真挺超大小多少")
_MAX_PER_KIND = 6
# A split reads as one character only if its parts stood side by side.
_LEFT = frozenset("亻彳氵冫扌忄讠钅饣纟犭礻衤阝口女木米火日月土王禾足车马鱼虫贝石目酉弓舌")
_RIGHT = frozenset("刂攵阝欠页鸟")
_STACKED = frozenset(
    "早是星晨显最易昌景暑晕昆晃呆员只另吊足兄虽号品呈杏李查森炎柔去走寺圣至妥累肯青有"
)
# An input method ranks frequent characters first, and these mainly in names.
_MAX_SOUND_RANK = 2000
_SURNAMES = frozenset(
    "郝刘赵吴郑冯陈蒋沈韩杨朱秦吕孔曹魏姜谢邹潘彭鲁韦袁薛姚邵汪宋董梁杜贾郭徐蔡邓萧卢廖"
)
_NAME_TAGS = ("nr", "ns", "nt")


def filter_candidates(
    text: Text, position: int, candidates: Sequence[str], is_provided: IsUserProvided
) -> dict[str, float]:
    before, word, after = (get_word(text.words, position + step) for step in (-1, 0, 1))
    by_kind: dict[str, list[str]] = defaultdict(list)
    readable, listed = _get_readable_respellings(word, "\n".join(candidates)), get_synonyms(word)
    for other in candidates:
        is_word = other in get_frequencies("zh")
        if is_provided(word, other) and (is_word or not classify_respelling(word, other)):
            is_valid, kind = _get_protected_chars(word) == _get_protected_chars(other), other
        elif kind := readable.get(other, ""):
            is_valid = not _forms_new_word(before[-1:], word, other, after[:1])
        else:
            is_valid, kind = other in listed and _allows_synonym(before, word, other, after), other
        if is_valid:
            by_kind[kind].append(other)
    return {other: _PASS_PROBABILITY for kept in by_kind.values() for other in kept[:_MAX_PER_KIND]}


def _allows_synonym(before: str, word: str, other: str, after: str) -> bool:
    # One character and its neighbour are often one word that the segmenter missed.
    pairs = {before + word, word + after} - {word}
    bound = any(pair in get_frequencies("zh") for pair in pairs)
    return not (bound or is_negation(before[-1:]) or after == "儿" or other in (before, after))


def _get_protected_chars(word: str) -> list[str]:
    return [char for char in word if is_negation(char) or is_number(char)]


@lru_cache(maxsize=20_000)
def _get_readable_respellings(word: str, candidates: str) -> dict[str, str]:
    """Map each readable respelling to its kind, ignoring context.

    `candidates` is newline-joined: as a cache key, that takes a tenth of a tuple's memory.
    """
    if get_frequencies("zh").get(word, 0) < _MIN_FREQUENCY or _is_name(word):
        return {}
    edits = ((other, classify_respelling(word, other)) for other in candidates.split("\n"))
    return {other: edit.kind for other, edit in edits if edit and _is_readable(word, other, edit)}


def _is_readable(word: str, other: str, edit: Respelling) -> bool:
    kind, index, new = edit
    frequencies, old = get_frequencies("zh"), word[index]
    if _get_protected_chars(old + new) or other in frequencies:
        return False
    if is_function_word(word) and _get_protected_chars(word):
        return False
    if kind == SPLIT:
        left, right, *more = list(new)
        is_horizontal = (left in _LEFT or right in _RIGHT) and old not in _STACKED
        is_complete = list(new) in get_decompositions(old) and not more
        return is_horizontal and is_complete and right not in STROKES and new not in frequencies
    if kind == SOUND and new not in _get_input_method_characters():
        return False
    # Beside a word such as 太 or 没, any common character reads as a word: 太慢 is lost in 太满.
    rest = word[:index] + word[index + 1 :]
    is_separable = is_function_word(rest) or rest in _MODIFIERS
    if is_function_word(new) or (is_separable and frequencies.get(new, 0) > _STANDALONE_FREQUENCY):
        return False
    return len(word) > 1 and _is_similar(word, index, new) and _is_unambiguous(word, index, new)


@cache
def _get_input_method_characters() -> frozenset[str]:
    return frozenset(get_common_characters()[:_MAX_SOUND_RANK]) - _SURNAMES


def _is_similar(word: str, index: int, char: str) -> bool:
    """Require equal syllable and tone, or a shared component and rhyme (精 and 清)."""
    old, new = get_syllables(word)[index], get_syllables(char)[0]
    if _get_rhyme(old) == _get_rhyme(new) and _share_core(word[index], char):
        return True
    old_toned = get_syllables(word, with_tones=True)[index]
    return old == new and old_toned == get_syllables(char, with_tones=True)[0]


def _get_rhyme(syllable: str) -> str:
    return syllable.lstrip("bpmfdtnlgkhjqxzcsryw")


def _share_core(char: str, other: str) -> bool:
    return not _get_cores(char).isdisjoint(_get_cores(other))


@cache
def _get_cores(char: str) -> frozenset[str]:
    return frozenset([char, *(parts[-1] for parts in get_decompositions(char))])


def _is_unambiguous(word: str, index: int, new: str) -> bool:
    """Return whether no other frequent word is as similar to the respelling."""
    frequencies, prefix, suffix = get_frequencies("zh"), word[:index], word[index + 1 :]
    return not any(
        get_syllables(char)[0] == get_syllables(new)[0] or _share_core(char, new)
        for char in _find_infixes(prefix, suffix)
        if char != word[index] and 5 * frequencies[prefix + char + suffix] > frequencies[word]
    )


@cache
def _find_infixes(prefix: str, suffix: str) -> list[str]:
    """Return the characters that complete a frequent word."""
    start = len(prefix)
    words = _index_by_edge()[start + 1 + len(suffix), bool(prefix), prefix[:1] or suffix[-1]]
    return [w[start] for w in words if w.startswith(prefix) and w.endswith(suffix) and is_han(w)]


@cache
def _index_by_edge() -> dict[tuple[int, bool, str], list[str]]:
    """Map (length, whether the character is the first or the last, character) to frequent words."""
    index = defaultdict(list)
    for word, frequency in get_frequencies("zh").items():
        if 5 * frequency > _MIN_FREQUENCY:
            index[len(word), True, word[0]].append(word)
            index[len(word), False, word[-1]].append(word)
    return index


def _forms_new_word(before: str, word: str, other: str, after: str) -> bool:
    """Return whether the new character forms a common word with an adjacent one."""
    old, new = before + word + after, before + other + after
    pairs = (new[index : index + 2] for index in range(len(new) - 1))
    return any(get_frequencies("zh").get(p, 0) > _MIN_FREQUENCY for p in pairs if p not in old)


def _is_name(word: str) -> bool:
    import rjieba

    return any(tag.startswith(_NAME_TAGS) for _, tag in rjieba.tag(word))
