"""The transformation. The engine fetches the completions and passes them in."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from wordflip.constraints.encoder import Encoder
from wordflip.edits import EditSite
from wordflip.languages import Tokenizer, load_language
from wordflip.text import Edit, Input, Text, get_field_names
from wordflip.transformations.base import Transformation
from wordflip.transformations.function import count_changed_words
from wordflip.transformations.rephrase.alignment import Alignment, Words
from wordflip.transformations.rephrase.prompt import (
    MAX_PASSAGE_LENGTH,
    RewriteRequest,
    parse_rewrites,
)

MIN_OVERLAP, MIN_SIMILARITY = 0.6, 0.7
"""A rewrite with less word overlap needs this cosine, or it may be a reply to the row."""
ADJACENT_EDITS = "it joins adjacent fragments of two rewrites"

# In a script without spaces, two characters approximate a word.
_UNSPACED_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}]{1,2}")


class Rephrase(Transformation):
    name = "rephrase"
    max_edits = None
    advice = "Add paraphrases of these rows to the training data."

    def __init__(self) -> None:
        self._sites: dict[tuple[Input, int], list[EditSite]] = {}

    def add_completions(
        self,
        completions: Iterable[tuple[RewriteRequest, str]],
        tokenize: Tokenizer,
        encoder: Encoder,
    ) -> None:
        aligned: list[tuple[RewriteRequest, Alignment]] = []
        for request, completion in completions:
            self._sites[request.text.original, request.field] = []
            aligned += ((request, a) for a in self._align_rewrites(request, completion, tokenize))
        distant = [alignment for _, alignment in aligned if alignment.overlap < MIN_OVERLAP]
        discarded = _find_dissimilar(distant, encoder)
        for (text, field, _), alignment in aligned:
            if alignment not in discarded:
                self._sites[text.original, field] += alignment.create_sites(field)

    def _align_rewrites(
        self, request: RewriteRequest, completion: str, tokenize: Tokenizer
    ) -> Iterator[Alignment]:
        passage, original = request.passage, Words(tokenize(request.passage))
        language = load_language(request.text.language)
        for rewrite in parse_rewrites(completion):
            if len(rewrite) > 2 * MAX_PASSAGE_LENGTH:
                continue
            # Keep the row's case, so that a flip is due to the wording.
            if passage.islower() or (passage.isupper() and passage.isascii()):
                rewrite = rewrite.lower() if passage.islower() else rewrite.upper()
            if (alignment := Alignment(original, Words(tokenize(rewrite)), language)).is_valid():
                yield alignment

    def propose_edits(self, text: Text) -> Iterator[EditSite]:
        for field in range(len(text.fields)):
            yield from self._sites.get((text.original, field), ())

    def validate_flip(self, text: Text, edits: Sequence[Edit]) -> str | None:
        fields = dict(zip(get_field_names(text.original), text.fields, strict=True))
        gaps = (fields[a.field][a.end : b.start] for a, b in pairwise(edits) if a.field == b.field)
        return None if all(any(map(str.isalnum, gap)) for gap in gaps) else ADJACENT_EDITS

    def get_cost(self, before: str, after: str) -> int:
        return _compute_cost(before, after)


@lru_cache(maxsize=1 << 14)
def _compute_cost(before: str, after: str) -> int:
    """Return the number of words removed or the number added, whichever is greater."""
    before, after = (_UNSPACED_WORD.sub(r" \g<0> ", text) for text in (before, after))
    return max(count_changed_words(before, after), count_changed_words(after, before))


def _find_dissimilar(alignments: Sequence[Alignment], encoder: Encoder) -> set[Alignment]:
    if not alignments:
        return set()
    embeddings = encoder.embed([w.content for a in alignments for w in (a.original, a.rewrite)])
    cosines = (embeddings[::2] * embeddings[1::2]).sum(axis=1)
    return {a for a, cosine in zip(alignments, cosines, strict=True) if cosine < MIN_SIMILARITY}
