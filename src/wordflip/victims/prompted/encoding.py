"""Encode a prompt as token ids, so that the user's text cannot act as a control token."""

import re
from typing import Any

from wordflip.text import Input
from wordflip.victims.prompted.prompt import BasePrompt

_SPLIT_MARKER = "\ufdd0"
"""A Unicode noncharacter, which marks where the prompt is tokenised in two parts."""


class PromptEncoder:
    def __init__(self, prompt: BasePrompt, tokenizer: Any) -> None:
        self._prompt, self._tokenizer = prompt, tokenizer
        special_tokens = [
            token.content for token in tokenizer.added_tokens_decoder.values() if token.special
        ]
        self._control = re.compile("|".join(map(re.escape, special_tokens)) or "(?!)")
        # A chat template writes its own control tokens. Without one, the tokenizer adds them.
        self._prefix_ids: list[int] = []
        self._suffix_ids: list[int] = []
        if not tokenizer.chat_template:
            bare, wrapped = tokenizer.encode("a", add_special_tokens=False), tokenizer.encode("a")
            start = wrapped.index(bare[0])
            self._prefix_ids, self._suffix_ids = wrapped[:start], wrapped[start + len(bare) :]

    def __call__(self, item: Input) -> list[int]:
        item = (
            self._escape(item)
            if isinstance(item, str)
            else (self._escape(item[0]), self._escape(item[1]))
        )
        messages = self._prompt.build_messages(item)
        if self._tokenizer.chat_template:
            text = self._tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, tokenize=False, enable_thinking=False
            )
        else:
            text = "\n\n".join(message["content"] for message in messages)
        parts = self._tokenizer(text.split(_SPLIT_MARKER), add_special_tokens=False)["input_ids"]
        return [*self._prefix_ids, *(token for part in parts for token in part), *self._suffix_ids]

    def _escape(self, text: str) -> str:
        return self._control.sub(lambda match: match[0][0] + _SPLIT_MARKER + match[0][1:], text)
