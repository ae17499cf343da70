"""Contextual candidates from a masked language model.

As in BERT-Attack (Li et al. 2020), the input is unmasked, so one forward pass covers all words.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import batched, groupby
from pathlib import Path
from typing import Any

from wordflip.cache import digest_files, get_or_compute
from wordflip.candidates.base import MAX_CANDIDATES, Proposals, Source, interleave
from wordflip.candidates.inflection import get_word_forms
from wordflip.candidates.vocabulary import get_frequencies, is_content_word, is_han
from wordflip.candidates.wordnet import get_antonyms
from wordflip.errors import InputError, require_torch
from wordflip.hub import load_model, load_pretrained
from wordflip.languages import ENGLISH
from wordflip.text import Text

_CACHE_VERSION = 1  # Increment when _predict's output changes.
_WINDOW = 96
_CONTEXT = 12
_BATCH_SIZE = 8


class MaskedLM(Source):
    def __init__(self, name: str, device: str | None = None) -> None:
        require_torch()
        architectures = load_pretrained("AutoConfig", name).architectures or ["ForMaskedLM"]
        # Other encoders would load with a randomly initialized head.
        if not any(kind.endswith(("ForMaskedLM", "ForPreTraining")) for kind in architectures):
            raise InputError(
                f"{name} is a {architectures[0]}, not a masked language model. "
                f"Name one such as mlm:{ENGLISH.masked_lm}."
            )
        self._name, self._device = name, device
        files = filter(Path.is_file, Path(name).glob("*"))
        self.identity = f"mlm:{digest_files(files) if Path(name).is_dir() else name}"

    def propose(self, texts: Sequence[Text], wanted: Sequence[Sequence[int]]) -> list[Proposals]:
        windows = [
            (row, positions, key)
            for row, (text, requested) in enumerate(zip(texts, wanted, strict=True))
            for positions, key in _split_windows(text, requested)
        ]
        name = f"{self.identity} v{_CACHE_VERSION}"
        predictions = get_or_compute(name, [key for _, _, key in windows], self._predict)
        proposals: list[dict[int, list[str]]] = [{} for _ in texts]
        for (row, positions, _), prediction in zip(windows, predictions, strict=True):
            for position, others in zip(positions, json.loads(prediction), strict=True):
                word = texts[row].words[position].lower()
                proposals[row][position] = _filter_candidates(word, others)
        return list(proposals)

    def _predict(self, keys: list[str]) -> list[bytes]:
        predictions: dict[str, bytes] = {}
        for batch in batched(sorted(keys, key=len), _BATCH_SIZE, strict=False):
            outputs = self._run_model(list(map(json.loads, batch)))
            for key, output in zip(batch, outputs, strict=True):
                predictions[key] = json.dumps(output, ensure_ascii=False).encode()
        return [predictions[key] for key in keys]

    def _run_model(self, windows: list[tuple[str, list[list[int]]]]) -> Iterator[list[list[str]]]:
        import torch

        model, tokenizer = self._model
        contents = [content for content, _ in windows]
        batch = tokenizer(
            contents, padding=True, truncation=True, max_length=512, return_tensors="pt"
        )
        ids, words = self._vocabulary
        with torch.inference_mode():
            logits = model(**batch.to(model.device)).logits[:, :, ids]
        best = logits.topk(min(2 * MAX_CANDIDATES, len(ids))).indices.tolist()

        def get_top_words(row: int, start: int, end: int) -> list[str]:
            # A prediction for one subword cannot replace the whole word.
            piece = batch.char_to_token(row, start)
            is_whole_word = piece is not None and batch.token_to_chars(row, piece).end == end
            return [words[index] for index in best[row][piece]] if is_whole_word else []

        def get_candidates(row: int, start: int, end: int) -> list[str]:
            content = contents[row]
            if not is_han(content[start:end]):
                return [other for other in get_top_words(row, start, end) if not is_han(other)]
            variants = interleave(
                [
                    content[start:offset] + char + content[offset + 1 : end]
                    for char in get_top_words(row, offset, offset + 1)
                ]
                for offset in range(start, end)
            )
            vocabulary = get_frequencies("zh")
            return [word for word in variants if word in vocabulary and all(map(is_han, word))]

        for row, (_, spans) in enumerate(windows):
            yield [get_candidates(row, start, end) for start, end in spans]

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        return load_model("AutoModelForMaskedLM", self._name, self._device)

    @cached_property
    def _vocabulary(self) -> tuple[list[int], list[str]]:
        _, tokenizer = self._model
        # In any tokenizer, a piece starts a word if it decodes with a leading space.
        anchor = tokenizer.encode("a", add_special_tokens=False)[-1]
        decoded = tokenizer.batch_decode([[anchor, i] for i in range(tokenizer.vocab_size)])
        vocabulary = get_frequencies("en")
        words = {
            index: word
            for index, pair in enumerate(decoded)
            if is_content_word(word := pair.partition(" ")[2])
            and (is_han(word) or word in vocabulary)
        }
        return list(words), list(words.values())


def _split_windows(text: Text, wanted: Sequence[int]) -> Iterator[tuple[list[int], str]]:
    """Yield each window's positions and cache key, a JSON [passage, spans]."""
    tokens = text.tokens
    eligible = (i for i in wanted if is_content_word(text.words[i]))
    for (field, _), group in groupby(eligible, lambda i: (tokens[i].field, i // _WINDOW)):
        positions = list(group)
        context = tokens[max(0, positions[0] - _CONTEXT) : positions[-1] + _CONTEXT + 1]
        first, *_, last = 2 * [token for token in context if token.field == field]
        # Tokenizers reject lone surrogates. Replacing each with "?" preserves offsets.
        passage = text.fields[field][first.start : last.end].encode(errors="replace").decode()
        spans = [(tokens[i].start - first.start, tokens[i].end - first.start) for i in positions]
        yield positions, json.dumps([passage, spans])


def _filter_candidates(word: str, others: list[str]) -> list[str]:
    """Remove inflections of `word`, and its antonyms, which share its contexts."""
    excluded = {word}
    if word.isascii():
        excluded |= get_antonyms(word) | get_word_forms(word)
    return [other for other in others if other not in excluded][:MAX_CANDIDATES]
