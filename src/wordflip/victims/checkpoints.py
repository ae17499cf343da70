"""Load trained transformers weights and LoRA adapters, and reject incomplete checkpoints."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from wordflip import hub
from wordflip.errors import InputError, describe_error, import_extra, require_torch

_CLASSIFIER = "AutoModelForSequenceClassification"
_OUTPUT_WEIGHT = re.compile(r"\.(?:classifier|score|logits_proj|out_proj)\.weight$")


def load_classifier(name: str, device: str | None) -> tuple[Any, Any]:
    """Return the model and tokenizer of a full checkpoint, or of a LoRA adapter on its base."""
    require_torch()
    if not _has_file(name, "adapter_config.json"):
        model = load_trained(_CLASSIFIER, name, device, "classifier")
        return model, hub.load_pretrained("AutoTokenizer", name)
    peft = import_extra("peft", "lora")
    try:
        base_name = peft.PeftConfig.from_pretrained(name).base_model_name_or_path or name
        weights = peft.load_peft_weights(name, device="cpu")
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot load the adapter {name} ({describe_error(error)}).") from error
    config = hub.load_pretrained(
        "AutoConfig", name if _has_file(name, "config.json") else base_name
    )
    # An adapter stores its head's weights, but not the number of classes.
    for key, weight in weights.items():
        if _OUTPUT_WEIGHT.search(key) and len(weight) != config.num_labels:
            config.num_labels = len(weight)
    model = load_trained(
        _CLASSIFIER,
        base_name,
        device,
        "classifier",
        adapter_keys={key.removeprefix("base_model.model.") for key in weights},
        config=config,
        ignore_mismatched_sizes=True,
    )
    tokenizer_name = name if _has_file(name, "tokenizer_config.json") else base_name
    return merge_adapter(model, name), hub.load_pretrained("AutoTokenizer", tokenizer_name)


def load_trained(
    auto_class: str,
    name: str,
    device: str | None,
    kind: str,
    adapter_keys: Collection[str] = (),
    **options: Any,
) -> Any:
    """`adapter_keys` are weights that the checkpoint may lack, because an adapter has them."""
    device = hub.select_device(device)
    model, loading = hub.load_pretrained(auto_class, name, output_loading_info=True, **options)
    # transformers initializes missing weights at random, and the labels would then mean nothing.
    random_keys = {*loading["missing_keys"], *(key for key, *_ in loading["mismatched_keys"])}
    if missing_keys := random_keys.difference(adapter_keys):
        raise InputError(
            f"{name} is not a trained {kind}: it has no weights for {min(missing_keys)}. "
            f"Give a model that was trained as a {kind}."
        )
    try:
        return model.to(device)
    except RuntimeError as error:
        raise InputError(
            f"Cannot move the model to {device} ({describe_error(error)}). Try --device cpu."
        ) from error


def merge_adapter(model: Any, adapter: str) -> Any:
    peft = import_extra("peft", "lora")
    try:
        return peft.PeftModel.from_pretrained(model, adapter).merge_and_unload()
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot load the adapter {adapter} ({describe_error(error)}). Give a directory or hub "
            "name "
            f"that has adapter_config.json and was trained on {model.name_or_path}."
        ) from error


def _has_file(name: str, filename: str) -> bool:
    from transformers.utils.hub import cached_file

    with suppress(OSError, ValueError):  # Loading the model reports an invalid name.
        return cached_file(name, filename) is not None
    return False
