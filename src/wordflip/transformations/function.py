"""The user's function from a text to one edited text or several. No constraint applies to it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from wordflip.edits import EditSite
from wordflip.errors import InputError, describe_error
from wordflip.text import Text, count_common_prefix
from wordflip.transformations.base import Transformation

MAX_OUTPUT_COUNT = 10_000
_CONTRACT = "It must take a text, and return an edited text or a list of them."


class FunctionTransformation(Transformation):
    def __init__(self, function: Callable[[str], object], name: str, identity: str) -> None:
        self._function, self.name, self.identity = function, name, identity

    def propose_edits(self, text: Text) -> Iterator[EditSite]:
        for field in sorted({token.field for token in text.tokens}):
            for edited in self._call_function(text.fields[field]):
                if edited != text.fields[field]:
                    yield find_changed_span(text, field, edited)

    def find_sites(self, texts: Sequence[Text], visible: Sequence[int]) -> list[list[EditSite]]:
        return [list(self.propose_edits(text)) for text in texts]

    def get_cost(self, before: str, after: str) -> int:
        return count_changed_words(before, after)

    def _call_function(self, content: str) -> list[str]:
        try:
            output = self._function(content)
            is_iterable = isinstance(output, Iterable) and not isinstance(output, str | bytes)
            items = output if isinstance(output, Iterable) and is_iterable else [output]
            outputs = [item for item, _ in zip(items, range(MAX_OUTPUT_COUNT + 1), strict=False)]
        except (Exception, SystemExit) as error:
            raise InputError(
                f"The kind {self.name} raised {describe_error(error)}. {_CONTRACT}"
            ) from error
        if len(outputs) > MAX_OUTPUT_COUNT:
            raise InputError(
                f"The kind {self.name} returned over {MAX_OUTPUT_COUNT:,} texts for one row. "
                "Return a sample of them."
            )
        for item in outputs:
            if not isinstance(item, str) or not item.strip():
                raise InputError(f"The kind {self.name} returned {item!r:.40}. {_CONTRACT}")
        # A set's order differs between processes.
        return sorted(map(str, outputs)) if isinstance(output, set) else list(map(str, outputs))


def find_changed_span(text: Text, field: int, edited: str) -> EditSite:
    """The narrowest site that turns the field into `edited` and splits no token."""
    content = text.fields[field]
    start = count_common_prefix(content, edited)
    end = len(content) - count_common_prefix(content[start:][::-1], edited[start:][::-1])
    for token in text.tokens:
        if token.field == field:
            start = token.start if token.start < start < token.end else start
            end = token.end if token.start < end < token.end else end
    return EditSite(field, start, end, [edited[start : len(edited) - (len(content) - end)]])


def count_changed_words(before: str, after: str) -> int:
    """An inserted phrase counts as one."""
    matcher = SequenceMatcher(None, before.split(), after.split())
    changes = (end - start for tag, start, end, *_ in matcher.get_opcodes() if tag != "equal")
    return max(1, sum(max(1, count) for count in changes))
