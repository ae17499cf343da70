"""A local causal or sequence-to-sequence model that completes a prompt."""

import copy
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers.cache_utils import DynamicLayer

from wordflip import hub
from wordflip.cache import digest
from wordflip.errors import ModelError, WordflipError, describe_error, require_extra
from wordflip.settings import ModelSettings
from wordflip.text import Input
from wordflip.victims.base import Failed, Prediction, Victim
from wordflip.victims.checkpoints import load_trained, merge_adapter
from wordflip.victims.prompted.answers import REASONING_START, REASONING_TOKEN
from wordflip.victims.prompted.encoding import PromptEncoder
from wordflip.victims.prompted.prompt import BasePrompt
from wordflip.victims.transformer import fingerprint_model, get_max_length

Tokens = list[int]


class LocalLLMVictim(Victim):
    batch_size = 64
    deterministic = True
    batch_invariant = False

    def __init__(self, name: str, prompt: BasePrompt, settings: ModelSettings) -> None:
        self.model = model = _load_model(name, settings)
        self._tokenizer = hub.load_pretrained("AutoTokenizer", name, trust_remote_code=False)
        self._prompt, self.classes = prompt, prompt.classes
        self.is_multi_label = prompt.is_multi_label
        self._encode = PromptEncoder(prompt, self._tokenizer)
        self._is_causal = not model.config.is_encoder_decoder
        self._pad_id = self._tokenizer.pad_token_id or self._tokenizer.eos_token_id or 0
        context = get_max_length(model.config.get_text_config()) or get_max_length(
            None, self._tokenizer
        )
        self._max_prompt_tokens = (context or 1 << 20) - prompt.max_tokens * self._is_causal
        eos_ids = model.generation_config.eos_token_id
        self._end_ids = {self._pad_id, *(eos_ids if isinstance(eos_ids, list) else [eos_ids])}
        self._skipped_ids = {
            token_id
            for token_id, token in self._tokenizer.added_tokens_decoder.items()
            if token.special and not REASONING_TOKEN.fullmatch(token.content)
        }
        self._batch_tokens = 4096 if model.device.type == "cpu" else 16384
        self._prefix: Tokens | None = None
        self._cache: Any = None
        self._usage = Counter(prompt_tokens=0, completion_tokens=0)
        adapter = f"+{fingerprint_model(settings.adapter)}" if settings.adapter else ""
        config = json.dumps([prompt.fingerprint_fields, self._tokenizer.chat_template])
        self.identity = f"llm:{fingerprint_model(name)}{adapter}#{digest(config).hex()[:12]}"

    def labels(self, inputs: Sequence[Input]) -> list[Prediction]:
        too_long = Failed(f"the prompt exceeds the limit of {self._max_prompt_tokens:,} tokens")
        predictions: list[Prediction] = [too_long] * len(inputs)
        try:
            rows = [self._encode(item) for item in inputs]
            order = [i for i, row in enumerate(rows) if len(row) <= self._max_prompt_tokens]
            order.sort(key=lambda i: -len(rows[i]))
            if order and self._prefix is None:
                self._cache_prefix(inputs[0])
            while order:
                size = max(1, self._batch_tokens // len(rows[order[0]]))
                batch, order = order[:size], order[size:]
                completions = self._generate_completions([rows[i] for i in batch])
                for i, (completion, is_truncated) in zip(batch, completions, strict=True):
                    predictions[i] = self._prompt.parse(completion, is_truncated)
        except WordflipError:
            raise
        except Exception as error:
            raise ModelError(
                f"The model raised {describe_error(error)}. If memory ran out, lower --batch-size."
            ) from error
        return predictions

    @torch.inference_mode()
    def _cache_prefix(self, sample: Input) -> None:
        """Run the model once over the tokens that every prompt begins with."""
        self._prefix = []
        a, z = (self._encode(x if isinstance(sample, str) else (x, x)) for x in "aZ")
        shared_count = next((i for i, (x, y) in enumerate(zip(a, z, strict=False)) if x != y), 1)
        prefix = a[: max(0, shared_count - 1)]  # The last token may merge with the text.
        if self._is_causal and prefix:
            output = self.model(torch.tensor([prefix], device=self.model.device), use_cache=True)
            # transformers is renaming it, in the output and the arguments alike.
            self._cache_name = "cache" if "cache" in output else "past_key_values"
            cache = output.get(self._cache_name)
            # Padding after the prefix would corrupt a sliding window or a recurrent state.
            if {type(layer) for layer in getattr(cache, "layers", ())} == {DynamicLayer}:
                self._prefix, self._cache = prefix, cache

    @torch.inference_mode()
    def _generate_completions(self, rows: Sequence[Tokens]) -> list[tuple[str, bool]]:
        """Return each row's greedy completion, and whether --max-tokens cut it off."""
        prefix, options = self._prefix or [], {}
        if prefix and all(row[: len(prefix)] == prefix for row in rows):
            options[self._cache_name] = cache = copy.deepcopy(self._cache)
            cache.batch_repeat_interleave(len(rows))
        else:
            prefix = []
        width = max(map(len, rows))

        def pad_rows(rows: Sequence[Tokens], pad_value: int) -> torch.Tensor:
            offset = len(prefix) if self._is_causal else width
            full = [row[:offset] + [pad_value] * (width - len(row)) + row[offset:] for row in rows]
            return torch.tensor(full, device=self.model.device)

        start = width if self._is_causal else 1

        # A chat template may open the reasoning block, so that the completion starts inside it.
        template_end = "".join(self._tokenizer.decode(rows[0][-6:]).split()[-1:])
        opening_tag = "".join(REASONING_START.findall(template_end)[-1:])
        opening_tag = opening_tag if template_end.endswith(opening_tag) else ""

        def decode_completions(ids: torch.Tensor) -> list[str]:
            kept = (
                [t for t in row if t not in self._skipped_ids] for row in ids[:, start:].tolist()
            )
            return [opening_tag + self._tokenizer.decode(row) for row in kept]

        def check_final(ids: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            flags = list(map(self._prompt.is_final, decode_completions(ids)))
            return torch.tensor(flags, device=ids.device)

        ids = self.model.generate(
            input_ids=pad_rows(rows, self._pad_id),
            attention_mask=pad_rows([[1] * len(row) for row in rows], 0),
            max_new_tokens=self._prompt.max_tokens,
            stopping_criteria=[check_final],
            pad_token_id=self._pad_id,
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            cache_implementation=None,
            **options,
        )
        token_count = int((ids[:, start:] != self._pad_id).sum())
        self._usage.update(prompt_tokens=sum(map(len, rows)), completion_tokens=token_count)
        return [
            (completion, last_id not in self._end_ids and not self._prompt.is_final(completion))
            for completion, last_id in zip(
                decode_completions(ids), ids[:, -1].tolist(), strict=True
            )
        ]

    def get_abstention_advice(self) -> str:
        return self._prompt.get_abstention_advice()

    def get_usage(self) -> Mapping[str, int]:
        return {**self._usage, **self._prompt.get_usage()}


def _load_model(name: str, settings: ModelSettings) -> Any:
    if settings.adapter:
        require_extra("lora", "peft")
    config = hub.load_pretrained("AutoConfig", name, trust_remote_code=False)
    kind = "AutoModelForSeq2SeqLM" if config.is_encoder_decoder else "AutoModelForCausalLM"
    # In 16 bits, rounding is coarse enough for the batch to affect a prediction.
    dtype = torch.float32 if hub.select_device(settings.device) == "cpu" else "auto"
    model = load_trained(
        kind, name, settings.device, "language model", dtype=dtype, trust_remote_code=False
    )
    return (merge_adapter(model, settings.adapter) if settings.adapter else model).eval()
