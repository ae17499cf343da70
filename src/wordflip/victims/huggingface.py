"""A transformers sequence classifier."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from wordflip import hub
from wordflip.data.label_sets import Label
from wordflip.errors import InputError
from wordflip.text import Input
from wordflip.victims.checkpoints import load_classifier
from wordflip.victims.transformer import TransformerVictim, fingerprint_model

_BERT = "encoder.layer", "attention.output"
_ATTENTION_PATHS = {
    "BertForSequenceClassification": _BERT,
    "DistilBertForSequenceClassification": ("transformer.layer", "sa_layer_norm"),
    "ElectraForSequenceClassification": _BERT,
    "RobertaForSequenceClassification": _BERT,
    "XLMRobertaForSequenceClassification": _BERT,
}
"""For first-token heads: the module paths of the layer list and of the attention output."""


class HuggingFaceVictim(TransformerVictim):
    def __init__(self, model: Any, tokenizer: Any, is_multi_label: bool = False) -> None:
        super().__init__(model.config, tokenizer, is_multi_label)
        self.model = model
        self.identity = f"hf:{Path(model.name_or_path).name or type(model).__name__}"
        self.on_gpu = model.device.type != "cpu"
        if self.on_gpu:
            self.batch_size = 1024
        is_full_precision = all(
            p.is_floating_point() and p.itemsize >= 4 for p in model.parameters()
        )
        is_quantized = any("quantized" in type(module).__module__ for module in model.modules())
        self.batch_invariant = is_full_precision and not (is_quantized or self.on_gpu)
        # A decoder's head finds each row's last token by the padding id, and needs one to batch.
        if not self.allows_padding and getattr(model.config, "pad_token_id", None) is None:
            self.allows_batching = False

    @classmethod
    def load(cls, name: str, device: str | None, is_multi_label: bool = False) -> Self:
        victim = cls(*load_classifier(name, device), is_multi_label)
        prune_last_layer(victim.model)
        victim.identity = f"hf:{fingerprint_model(name)}"
        return victim

    @classmethod
    def wrap(cls, source: Any, is_multi_label: bool = False) -> Self | None:
        """Wrap a model, a (model, tokenizer) pair or a text-classification pipeline."""
        if isinstance(source, tuple) and len(source) == 2:
            model, tokenizer = source
        elif getattr(source, "task", None) in ("text-classification", "sentiment-analysis"):
            model, tokenizer = source.model, source.tokenizer
        else:
            model, tokenizer = source, None
        if not all(hasattr(model, name) for name in ("save_pretrained", "config", "name_or_path")):
            return None
        if tokenizer is None and not model.name_or_path:
            raise InputError("This model names no tokenizer. Pass (model, tokenizer) instead.")
        if tokenizer is None:
            tokenizer = hub.load_pretrained("AutoTokenizer", model.name_or_path)
        return cls(model, tokenizer, is_multi_label)

    def labels(self, inputs: Sequence[Input]) -> list[Label | None]:
        # Dropout would make predictions random, but the user's model must be left as it was.
        training_modules = [module for module in self.model.modules() if module.training]
        for module in training_modules:
            module.training = False
        try:
            return super().labels(inputs)
        finally:
            for module in training_modules:
                module.training = True

    def run_model(self, arrays: hub.Arrays) -> Any:
        return hub.run_forward(self.model, arrays).logits.float().cpu().numpy()


def prune_last_layer(model: Any) -> None:
    """Keep only the first token after the last attention, because the head reads no other."""
    if found := _ATTENTION_PATHS.get(type(model).__name__):
        layers, output_path = found
        last = model.base_model.get_submodule(layers)[-1].get_submodule(output_path)
        last.register_forward_hook(lambda _module, _inputs, states: states[:, :1])
