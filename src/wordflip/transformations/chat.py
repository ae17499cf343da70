"""Abbreviations and informal spellings, such as "pls" and "acct"."""

from collections.abc import Mapping
from typing import Any

from wordflip.transformations.builtin import LanguageKind
from wordflip.transformations.passage import Passage


class Chat(LanguageKind):
    name = "chat"
    identity = "2"
    max_edits = 3
    advice = "Expand common abbreviations before prediction, or train on real chat messages."

    def supports_passage(self, passage: Passage, table: Mapping[str, Any]) -> bool:
        return passage.is_informal and super().supports_passage(passage, table)
