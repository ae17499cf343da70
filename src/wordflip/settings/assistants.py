"""Settings of the assistants: the language models that rewrite rows and judge flips."""

from pathlib import Path
from typing import Any

from wordflip.settings.group import Group, Pairs, setting

ASSISTANT_SPEC_FORMATS = "openai:MODEL, llm:NAME_OR_DIR or py:FILE.py:FUNCTION"
ASSISTANT_OPTIONS = ("rate", "concurrency", "retries", "timeout", "max_tokens", "header", "body")


class AssistantSettings(Group):
    heading = "Rewriter and judge"

    rewriter: Any = setting(
        None, "SPEC", f"Add the rephrase kind, written by this model: {ASSISTANT_SPEC_FORMATS}."
    )
    rewriter_url: str | None = setting(None, "URL", "The rewriter's server, if not OpenAI's.")
    rewriter_key_env: str | None = setting(
        None, "VARIABLE", "The environment variable of the rewriter's bearer key."
    )
    rewriter_option: Pairs = setting(
        {}, "NAME=VALUE", f"One of the rewriter's settings: {', '.join(ASSISTANT_OPTIONS)}."
    )
    judge: Any = setting(
        None, "SPEC", "Count a flip only if this model says that it keeps the meaning."
    )
    judge_url: str | None = setting(None, "URL", "The judge's server, if not OpenAI's.")
    judge_key_env: str | None = setting(
        None, "VARIABLE", "The environment variable of the judge's bearer key."
    )
    judge_option: Pairs = setting({}, "NAME=VALUE", "As --rewriter-option, for the judge.")
    completions_from: Path | None = setting(
        None, "DIR", "An earlier run whose rewrites and verdicts to reuse. --start-from by default."
    )

    @property
    def has_assistant_options(self) -> bool:
        return any(getattr(self, name) not in (None, {}) for name in AssistantSettings.model_fields)
