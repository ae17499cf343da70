"""What a run's rewriter and judge cost."""

from typing import NamedTuple

from pydantic import BaseModel


class AssistantEstimate(NamedTuple):
    requests: int
    tokens: int
    """0 if the model is not billed per token."""

    def format_cost(self) -> str:
        return f"{self.requests:,} requests" + f", {self.tokens:,} tokens" * bool(self.tokens)


class AssistantUsage(BaseModel):
    """Over every invocation of a resumed run. None of it counts as the victim's queries."""

    model: str
    requests: int = 0
    """Prompts sent, without `retries`."""
    retries: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    """Both token counts are as the model reports them, and 0 for a function."""
    prompts: int = 0
    """The distinct prompts of the run, including those whose completion was reused."""
    failures: int = 0
    """Prompts that got no completion, or from the judge no verdict."""

    def format_cost(self) -> str:
        counts = self.model_dump(include={"retries", "prompt_tokens", "completion_tokens"})
        counts["without a usable answer"] = self.failures
        parts = (f", {n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n)
        return f"{self.requests:,} requests{''.join(parts)}"
