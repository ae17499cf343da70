"""The base class of torch and ONNX classifiers."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordflip import hub
from wordflip.cache import digest_files
from wordflip.data import normalize_label
from wordflip.data.label_sets import Label
from wordflip.errors import ModelError, describe_error
from wordflip.text import Input, get_fields
from wordflip.victims.base import Victim
from wordflip.victims.predictions import reject_regression, select_labels, select_top_label

_OFFSET_POSITION_TYPES = {
    *("camembert", "data2vec-text", "esm", "ibert", "longformer", "luke", "mpnet", "roberta"),
    *("roberta-prelayernorm", "xlm-roberta", "xlm-roberta-xl", "xmod"),
}
"""Model types whose position ids start after the padding id."""

_PADDING_INVARIANT_TYPES = {
    *("albert", "bert", "camembert", "deberta", "distilbert", "electra", "ernie", "modernbert"),
    *("mpnet", "roberta", "xlm-roberta"),
}
"""Model types whose attention mask fully hides padding on the right. No others are padded."""

_UNLIMITED_LENGTH = 1 << 20


class TransformerVictim(Victim):
    batch_size = 128
    deterministic = True
    indexed = True
    on_gpu = False
    allows_batching = True

    def __init__(self, config: Any, tokenizer: Any, is_multi_label: bool = False) -> None:
        """`is_multi_label` applies to a head whose config has no `problem_type`."""
        problem_type = getattr(config, "problem_type", None)
        if problem_type == "regression" or config.num_labels < 2:
            reject_regression("the output of this model's head")
        self.is_multi_label = (
            problem_type == "multi_label_classification" if problem_type else is_multi_label
        )
        self.classes = [
            normalize_label(config.id2label[i]) or str(i) for i in range(config.num_labels)
        ]
        self.tokenizer = tokenizer
        self.max_length = get_max_length(config, tokenizer) or _UNLIMITED_LENGTH
        self.allows_padding = (
            config.model_type in _PADDING_INVARIANT_TYPES
            and tokenizer.padding_side == "right"
            and tokenizer.pad_token_id is not None
            and "attention_mask" in tokenizer.model_input_names
        )

    @abstractmethod
    def run_model(self, arrays: hub.Arrays) -> NDArray[Any]: ...

    def labels(self, inputs: Sequence[Input]) -> list[Label | None]:
        try:
            scores = hub.run_batched(
                self._compute_logits,
                self.tokenizer,
                inputs,
                self.max_length,
                self.on_gpu,
                self.allows_padding,
            )
        except ModelError:
            raise
        except Exception as error:
            raise ModelError(
                f"The model raised {describe_error(error)}. Check that it is a sequence classifier "
                "and "
                "that its tokenizer belongs to it; if memory ran out, lower --batch-size."
            ) from error
        if self.is_multi_label:  # A logit of 0 is a probability of 0.5.
            return [select_labels(self.classes, row, 0) for row in scores.tolist()]
        return [select_top_label(self.classes, row) for row in scores.tolist()]

    def _compute_logits(self, arrays: hub.Arrays) -> NDArray[Any]:
        batches = [arrays]
        if not self.allows_batching:
            row_indices = range(len(arrays["input_ids"]))
            batches = [{name: rows[[i]] for name, rows in arrays.items()} for i in row_indices]
        logits = np.concatenate([self.run_model(batch) for batch in batches])
        if logits.shape[1:] != (len(self.classes),):
            raise ModelError(
                f"The model's output has the shape {logits.shape}, not one score for each of "
                f"{len(self.classes)} classes. Save or export it with its sequence classification "
                "head, and with that head's config.json."
            )
        return logits

    def get_truncation_offsets(self, item: Input) -> list[int] | None:
        fields = get_fields(item)
        # Upper bound: one token per byte, plus special tokens.
        is_short = sum(len(field.encode()) for field in fields) + 8 < self.max_length
        if is_short or not self.tokenizer.is_fast:
            return None
        encoded = self.tokenizer(
            *fields, truncation=True, max_length=self.max_length, return_offsets_mapping=True
        )
        offsets = [0] * len(fields)
        for field, (_, end) in zip(encoded.sequence_ids(), encoded["offset_mapping"], strict=True):
            if field is not None:
                offsets[field] = end
        return offsets


def get_max_length(config: Any, tokenizer: Any = None) -> int | None:
    """Return the lower of the token limits of `config` and `tokenizer`, or None for no limit."""
    position_count = getattr(config, "max_position_embeddings", None) or 0  # XLNet has -1.
    if getattr(config, "model_type", None) in _OFFSET_POSITION_TYPES:
        position_count -= (config.pad_token_id or 0) + 1
    limits = (position_count, getattr(tokenizer, "model_max_length", 0))
    return min((int(limit) for limit in limits if 0 < limit < _UNLIMITED_LENGTH), default=None)


def fingerprint_model(name: str) -> str:
    """Return a hub name unchanged, or a directory's name and content digest."""
    directory = Path(name)
    if not directory.is_dir():
        return name
    suffixes = {".bin", ".json", ".onnx", ".safetensors"}
    files = [*directory.iterdir(), *directory.glob("onnx/*")]
    return f"{directory.resolve().name}@{digest_files(f for f in files if f.suffix in suffixes)}"
