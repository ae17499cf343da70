"""Perplexity under a causal language model."""

import math
import struct
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from wordflip import hub
from wordflip.cache import get_or_compute
from wordflip.edits import split_windows
from wordflip.errors import InputError, require_torch
from wordflip.text import Edit, Text

WINDOW = 150
"""Tokens scored at once, which fits the smallest models' context."""


class LanguageModel:
    def __init__(self, name: str, device: str | None = None) -> None:
        require_torch()
        self.name, self._device = name, device

    def compute_perplexity_changes(
        self, flips: Sequence[tuple[Text, Sequence[Edit]]]
    ) -> list[float]:
        """Return the relative perplexity change of each flip."""
        versions = [split_windows(text, e, WINDOW) for text, edits in flips for e in ([], edits)]
        windows = [window for version in versions for window in version]
        scored = iter(get_or_compute(f"NLL of {self.name}", windows, self._compute_nll))
        per_token = []
        for version in versions:
            nats, counts = zip(*(struct.unpack("ff", next(scored)) for _ in version), strict=True)
            per_token.append(sum(nats) / max(1, sum(counts)))
        return [math.expm1(b - a) for a, b in zip(per_token[::2], per_token[1::2], strict=True)]

    def _compute_nll(self, texts: list[str]) -> list[bytes]:
        import torch

        model, tokenizer = self._model

        def sum_nll(arrays: hub.Arrays) -> Any:
            logits = hub.run_forward(model, arrays).logits[:, :-1].float()
            ids, mask = (
                torch.from_numpy(arrays[name][:, 1:]).to(logits.device)
                for name in ("input_ids", "attention_mask")
            )
            nats = logits.logsumexp(-1) - logits.gather(-1, ids[..., None])[..., 0]
            return torch.stack([(nats * mask).sum(1), mask.sum(1)], 1).cpu().numpy()

        # A start token lets the first word be scored too.
        prefixed = [tokenizer.eos_token + text for text in texts]
        return [row.tobytes() for row in hub.run_batched(sum_nll, tokenizer, prefixed, 1024)]

    @cached_property
    def _model(self) -> tuple[Any, Any]:
        model, tokenizer = hub.load_model("AutoModelForCausalLM", self.name, self._device)
        if tokenizer.eos_token is None:
            raise InputError(
                f"{self.name} has no EOS token. --perplexity expects a causal language "
                "model, such as distilbert/distilgpt2."
            )
        tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, "right"
        return model, tokenizer
