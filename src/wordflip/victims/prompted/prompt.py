"""One prompt, for local and remote models alike."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from wordflip.data.label_sets import Label
from wordflip.errors import InputError, ModelError
from wordflip.settings import ModelSettings
from wordflip.text import Input
from wordflip.victims.prompted.answers import AnswerParser, LabelSetParser
from wordflip.victims.templates import PLACEHOLDER, check_placeholders, fill_template, read_template

MAX_CLASSES = 1000
MIN_TRUNCATIONS_TO_STOP = 20

# The text comes late, to maximize the cacheable prefix.
_SINGLE = "Classify the text. Answer with one label only: {labels}.\n\nText: {text}\n\nLabel:"
_PAIR = (
    "Classify how the second text relates to the first. Answer with one label only: {labels}.\n\n"
    "First: {premise}\nSecond: {hypothesis}\n\nLabel:"
)
_SET_INSTRUCTION = "Answer only with every label that applies, separated by commas, or with none"
_SET_TEMPLATES = [
    template.replace("Answer with one label only", f"{_SET_INSTRUCTION}. The labels are").replace(
        "Label:", "Labels:"
    )
    for template in (_SINGLE, _PAIR)
]
_MAX_LISTED_LABELS = 10
"""The default --max-tokens of a multi-label prompt fits this many labels."""


class BasePrompt(ABC):
    """What the `openai:` and `llm:` adapters send, and how they read a completion."""

    classes: Sequence[str] = ()
    is_multi_label = False
    max_tokens: int
    fingerprint_fields: list[object]

    @abstractmethod
    def build_messages(self, item: Input) -> list[dict[str, str]]: ...

    @abstractmethod
    def is_final(self, completion: str) -> bool:
        """Whether generation can stop, because `completion` already determines the result."""

    @abstractmethod
    def parse(self, completion: str, is_truncated: bool = False) -> Label | None: ...

    def get_usage(self) -> dict[str, int]:
        return {}

    def get_abstention_advice(self, redact: Callable[[str], str] = str) -> str:
        return ""


class Prompt(BasePrompt):
    def __init__(self, settings: ModelSettings, data_labels: Sequence[str]) -> None:
        self.classes = _resolve_classes(settings.classes, data_labels)
        self.is_multi_label = settings.multi_label
        if (
            self.is_multi_label
            and not settings.classes
            and re.search("[,;|]", "".join(self.classes))
        ):
            raise InputError(
                "A label of the data has a comma, a semicolon or a bar. Give --label-separator to "
                "split it into several, or list the labels in --classes."
            )
        template = settings.prompt
        if template is not None and not PLACEHOLDER.search(template):
            content = read_template(template, "--prompt", "a prompt with {text}")
            template = content.removesuffix("\n")
            if not PLACEHOLDER.search(template):
                raise InputError("The --prompt file has no placeholder. Add {text} to it.")
        labels = f"{', '.join(self.classes[:-1])} or {self.classes[-1]}"
        defaults, label_count = [_SINGLE, _PAIR], 1
        if self.is_multi_label:
            labels = ", ".join(self.classes)
            defaults, label_count = _SET_TEMPLATES, min(len(self.classes), _MAX_LISTED_LABELS)
        self._templates = [(template or t).replace("{labels}", labels) for t in defaults]
        self._system = [{"role": "system", "content": settings.system}] if settings.system else []
        # Allow a short sentence around the label.
        self.max_tokens = settings.max_tokens or 16 + label_count * max(
            len(c.encode()) for c in self.classes
        )
        self.fingerprint_fields = [*self._templates, self._system, self.classes, self.max_tokens]
        if settings.answer:
            self.fingerprint_fields.append(settings.answer)
        parser_class = LabelSetParser if self.is_multi_label else AnswerParser
        self._parser = parser_class(self.classes, settings.answer)
        self._may_reason = settings.max_tokens is not None
        self._fits_only_a_label = self.max_tokens <= max(map(len, self.classes))
        self._unparsed_completion = ""
        self._completion_count = self._truncated_count = 0

    def is_final(self, completion: str) -> bool:
        return self._parser.is_final(completion, self._may_reason)

    def parse(self, completion: str, is_truncated: bool = False) -> Label | None:
        # A limit such as --max-tokens 1 is meant to end the completion right after the label.
        if is_truncated and self._fits_only_a_label:
            is_truncated = not self._parser.is_complete_label(completion)
        self._completion_count += 1
        self._truncated_count += is_truncated
        if self._truncated_count >= max(MIN_TRUNCATIONS_TO_STOP, self._completion_count / 2):
            raise ModelError(
                f"{self._truncated_count} of {self._completion_count} completions were cut off at "
                f"{self.max_tokens} tokens, and have no label. Raise --max-tokens."
            )
        label = None if is_truncated else self._parser.parse(completion)
        if label is None:
            self._unparsed_completion = completion
        return label

    def get_usage(self) -> dict[str, int]:
        return {"truncated_completions": self._truncated_count} if self._truncated_count else {}

    def get_abstention_advice(self, redact: Callable[[str], str] = str) -> str:
        excerpt = " ".join(redact(self._unparsed_completion[:2000]).split())[:200]
        quote = f"The completion was {excerpt!r}. " if excerpt else ""
        if self._truncated_count:
            return f"{quote}{self._truncated_count} completions were cut off: raise --max-tokens."
        expected = "list only labels" if self.is_multi_label else "name one label"
        return f"{quote}An answer must {expected}: check --prompt, --classes and --answer."

    def build_messages(self, item: Input) -> list[dict[str, str]]:
        template = self._templates[0 if isinstance(item, str) else 1]
        check_placeholders(set(PLACEHOLDER.findall(template)), item, "--prompt")
        return [*self._system, {"role": "user", "content": fill_template(template, item)}]


def _resolve_classes(configured: Sequence[str], data_labels: Sequence[str]) -> list[str]:
    classes = list(configured) or sorted(set(data_labels))
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(
            f"A prompted model needs 2 to {MAX_CLASSES:,} labels to choose from, and has "
            f"{len(classes):,}. Name them, such as --classes negative,positive."
        )
    return classes
