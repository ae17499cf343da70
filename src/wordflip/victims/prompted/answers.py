"""Find the label in a language model's completion. An ambiguous completion is an abstention."""

import json
import re
from collections.abc import Sequence
from typing import Any

from wordflip.data.label_sets import Label, LabelSet, get_members
from wordflip.errors import InputError
from wordflip.victims.json_paths import get_at_path
from wordflip.victims.predictions import LABEL_KEYS, OutputFormat, PredictionError, parse_prediction

_TAG = r"(?:think|thinking|thought|thoughts|reasoning|analysis|reflection|scratchpad)"
REASONING_START = re.compile(rf"<{_TAG}>|\[THINK\]|<\|channel\|>analysis", re.IGNORECASE)
_REASONING_END = re.compile(rf"</{_TAG}>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.IGNORECASE)
REASONING_TOKEN = re.compile(rf"</?{_TAG}>|\[/?THINK\]|<\|(?:channel|message)\|>", re.IGNORECASE)
_REASONING_FIELD = re.compile(r"reason|thought|think|expla|rational|analy|justif", re.IGNORECASE)
_STRUCTURED_START = re.compile(rf"[{{<`]|\W*(?:{_TAG}|explanation|rationale)\W*:", re.IGNORECASE)
_ANSWER_MARKER = re.compile(
    r"<answer>|(?:\b(?:answer|label|classification|verdict)|答案|标签)[*'\" ]*[:：]", re.IGNORECASE
)
_LIST_MARKER = re.compile(rf"{_ANSWER_MARKER.pattern}|\blabels[*'\" ]*:", re.IGNORECASE)
_LIST_SYNTAX = re.compile(r"(?:[^\w?？]|\band\b|和|\d+[.)])*+", re.IGNORECASE)
_EMPTY_LIST = re.compile(r"\W*?(?:none|no labels?|\[\s*\]|无)\W*", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?。！？\n]")
_NEGATION_OR_HEDGE = re.compile(
    r"\b(?:not|no|non|never|neither|nor|cannot|unable|sorry|refuse|decline|whether|either|if)\b"
    r"|n['’]t\b|[不非没]|无法|抱歉",
    re.IGNORECASE,
)
# Chinese has no spaces, so only letters of spaced scripts can be part of a longer word.
_LETTER = r"[^\W_\u3040-\u9fff]"


class AnswerParser:
    """Apply the rules in docs/llms.md. `answer_path` is the label's path in a JSON completion."""

    def __init__(self, classes: Sequence[str], answer_path: str | None = None) -> None:
        self._answer_path = answer_path
        self._by_key = {_normalize_label(name): name for name in classes}
        if len(self._by_key) < len(classes):
            raise InputError("Two labels differ only in case or spacing. Rename one in --classes.")
        # Longest first, so that "very positive" is not read as "positive".
        self._names = sorted(classes, key=len, reverse=True)
        alternatives = "|".join(f"({_build_label_pattern(name)})" for name in self._names)
        self._mention = re.compile(f"(?<!{_LETTER})(?:{alternatives})(?!{_LETTER})", re.IGNORECASE)

    def parse(self, completion: str) -> Label | None:
        answer = remove_reasoning(completion)
        if not self._answer_path and (label := self._match_first_sentence(answer)):
            return label
        if (record := _find_json_object(answer)) is not None:
            return self._parse_json(record)
        if self._answer_path:
            return None
        sections = _ANSWER_MARKER.split(answer)
        if len(sections) == 1 and answer.startswith("{"):
            return None
        return self._parse_prose(sections[-1])

    def is_final(self, completion: str, may_reason: bool = False) -> bool:
        """With `may_reason`, a sentence that mentions a label may precede the actual answer."""
        answer = remove_reasoning(completion)
        if self._answer_path or _STRUCTURED_START.match(answer):
            return False
        if may_reason and not self._match_first_sentence(answer):
            return False
        labels, _, stop = self._find_label_sentence(answer)
        return bool(labels) and stop < len(answer)

    def is_complete_label(self, completion: str) -> bool:
        """Whether `completion` is exactly a label, and the prefix of no other label."""
        key = _normalize_label(completion.strip())
        return [other for other in self._by_key if other.startswith(key)] == [key]

    def _match_class(self, text: str) -> str | None:
        return self._by_key.get(_normalize_label(text.strip().rstrip(".")))

    def _match_first_sentence(self, answer: str) -> str | None:
        first_sentence = re.split(r"[.!]\s|[。！\n]", answer, maxsplit=1)[0]
        return self._match_class(answer) or self._match_class(first_sentence.strip("* "))

    def _parse_json(self, record: dict[str, Any]) -> str | None:
        fields = {k.casefold(): v for k, v in record.items() if not _REASONING_FIELD.match(k)}
        try:
            if self._answer_path:
                value = get_at_path(record, self._answer_path)
            elif keys := [key for key in ("final_answer", "answer", *LABEL_KEYS) if key in fields]:
                value = fields[keys[0]]
            else:
                labels = {self._match_class(v) for v in fields.values() if isinstance(v, str)}
                labels.discard(None)
                value = labels.pop() if len(labels) == 1 else fields
            members = get_members(parse_prediction(value))
            return self._parse_prose(members[0]) if len(members) == 1 else None
        except LookupError, PredictionError:
            return None

    def _parse_prose(self, answer: str) -> str | None:
        """Return the first label mentioned, unless its sentence negates it or has another."""
        if label := self._match_class(answer):
            return label
        labels, start, stop = self._find_label_sentence(answer)
        if (
            len(labels) != 1
            or _NEGATION_OR_HEDGE.search(answer, 0, start)
            or answer[stop:].startswith(("?", "？"))
        ):
            return None
        return labels.pop()

    def _find_label_sentence(self, answer: str) -> tuple[set[str], int, int]:
        """Return the first labeled sentence's labels, first label offset and end offset."""
        labels: set[str] = set()
        start, stop = 0, len(answer)
        for match in self._mention.finditer(answer):
            if match.start() > stop:
                break
            start = start if labels else match.start()
            labels.add(self._names[(match.lastindex or 1) - 1])
            end = _SENTENCE_END.search(answer, match.end())
            stop = end.start() if end else len(answer)
        return labels, start, stop


class LabelSetParser(AnswerParser):
    """Read a list of labels. A completion that has anything else in its list is an abstention."""

    def parse(self, completion: str) -> LabelSet | None:
        answer = remove_reasoning(completion)
        if (record := _find_json_object(answer)) is not None:
            return self._parse_record(record)
        if self._answer_path:
            return None
        section = _LIST_MARKER.split(answer)[-1].replace("```json", "").partition("</answer>")[0]
        return self._parse_list(section.strip("` \n").partition("\n\n")[0])

    def is_final(self, completion: str, may_reason: bool = False) -> bool:
        return False

    def is_complete_label(self, completion: str) -> bool:
        return False

    def _parse_record(self, record: dict[str, Any]) -> LabelSet | None:
        fields = {k: v for k, v in record.items() if not _REASONING_FIELD.match(k)}
        try:
            value = get_at_path(record, self._answer_path) if self._answer_path else fields
            label = parse_prediction(value, OutputFormat(is_multi_label=True))
        except LookupError, PredictionError:
            return None
        return None if label is None else self._parse_list(", ".join(get_members(label)) or "[]")

    def _parse_list(self, text: str) -> LabelSet | None:
        matches = self._mention.finditer(text)
        labels = LabelSet(self._names[(match.lastindex or 1) - 1] for match in matches)
        if not labels:
            return labels if _EMPTY_LIST.fullmatch(text) else None
        return labels if _LIST_SYNTAX.fullmatch(self._mention.sub(" ", text)) else None


def remove_reasoning(completion: str) -> str:
    """An end tag needs no start tag, which the chat template may have written."""
    return REASONING_START.split(_REASONING_END.split(completion)[-1])[0].lstrip()


def _find_json_object(answer: str) -> dict[str, Any] | None:
    try:
        record: dict[str, Any] = json.JSONDecoder().raw_decode(answer, answer.index("{"))[0]
    except ValueError, RecursionError:
        return None
    return record


def _normalize_label(text: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", " ", text.casefold())


def _build_label_pattern(name: str) -> str:
    if len(name) == 1 and name.isalpha():
        return f"(?-i:{name})"  # The label A is not the word "a".
    pattern = r"[\s_-]+".join(map(re.escape, re.split(r"(?<=\w)[\s_-]+(?=\w)", name)))
    # The label 1 is no part of -1 or 0.1.
    return rf"(?<!-)(?<!\d\.){pattern}(?!\.\d)" if name.isdecimal() else pattern
