"""Load transformers models by hub name or directory, and run them in batches."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordflip.errors import InputError, describe_error, import_extra, require_torch
from wordflip.text import Input, get_fields

Arrays = dict[str, NDArray[np.int64]]

MIN_VOCABULARY_SIZE = 2


def load_pretrained(auto_class: str, name: str, **options: Any) -> Any:
    """Call `transformers.<auto_class>.from_pretrained` without logging. Raise InputError."""
    if name.startswith((".", "/", "~")) and not Path(name).is_dir():
        raise InputError(f"There is no directory {name}. Check the path.")
    # Otherwise importing transformers without torch, as onnx: does, prints a warning.
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    transformers = import_extra("transformers", "torch")
    transformers.logging.set_verbosity_error()
    # disable_progress_bar would also hide the hub's downloads, which show only on a terminal.
    transformers.logging.set_tqdm_hook(_create_hidden_progress_bar)
    is_tokenizer = auto_class == "AutoTokenizer"
    try:
        loaded = getattr(transformers, auto_class).from_pretrained(name, **options)
    except Exception as error:  # The weight and tokenizer formats share no narrower base.
        if Path(name).is_dir():
            advice = f"Save the {'tokenizer' if is_tokenizer else 'model'} with save_pretrained."
        else:
            advice = (
                f"Check the name and the network, or run `hf download {name}` on a connected "
                "machine and copy its Hugging Face cache here."
            )
        raise InputError(
            f"Cannot load the model {name} ({describe_error(error)}). {advice}"
        ) from error
    # Without tokenizer files, transformers returns a tokenizer that has only special tokens.
    if is_tokenizer and len(loaded) - len(set(loaded.all_special_ids)) < MIN_VOCABULARY_SIZE:
        raise InputError(
            f"{name} has no tokenizer files, so every word would be unknown. Add them with "
            "tokenizer.save_pretrained."
        )
    return loaded


def _create_hidden_progress_bar(factory: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    return factory(*args, **kwargs | {"disable": True})


def load_model(auto_class: str, name: str, device: str | None) -> tuple[Any, Any]:
    """Return a model that is ready for inference on `device`, and its tokenizer."""
    require_torch()
    model = load_pretrained(auto_class, name)
    return model.to(select_device(device)).eval(), load_pretrained("AutoTokenizer", name)


def select_device(requested: str | None) -> str:
    """Validate the `--device` value. The default is a CUDA GPU if torch finds one."""
    torch = import_extra("torch", "torch")
    device = requested or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"Cannot use the device {device!r} ({describe_error(error)}). Try --device cpu."
        ) from error
    return device


def run_batched(
    forward: Callable[[Arrays], NDArray[Any]],
    tokenizer: Any,
    inputs: Sequence[Input],
    max_length: int,
    gpu: bool = False,
    allow_padding: bool = True,
) -> NDArray[Any]:
    """Return `forward`'s row for each input, batching inputs of similar length."""
    columns = [list(column) for column in zip(*map(get_fields, inputs), strict=True)]
    encoded = tokenizer(*columns, truncation=True, max_length=max_length)
    lengths = [len(ids) for ids in encoded["input_ids"]]
    rows: list[Any] = [None] * len(inputs)
    for batch in batch_by_length(lengths, gpu, allow_padding):
        features = {name: [values[i] for i in batch] for name, values in encoded.items()}
        if lengths[batch[0]] != lengths[batch[-1]]:
            features = tokenizer.pad(features)
        arrays = {name: np.array(values, dtype=np.int64) for name, values in features.items()}
        for i, row in zip(batch, forward(arrays), strict=True):
            rows[i] = row
    return np.stack(rows)


def batch_by_length(
    lengths: Sequence[int], gpu: bool, allow_padding: bool = True
) -> Iterator[list[int]]:
    """Yield batches of indices, each in ascending order of length."""
    # On a CPU, padding costs as much as text, and each call has about 24 tokens of overhead.
    max_tokens, max_padding = (32768, 8192) if gpu else (1024, 24)
    max_padding = max_padding if allow_padding else 0
    batch: list[int] = []
    tokens = 0
    for i in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = lengths[i] * len(batch)
        if batch and (padded + lengths[i] > max_tokens or padded - tokens > max_padding):
            yield batch
            batch, tokens = [], 0
        batch.append(i)
        tokens += lengths[i]
    yield batch


def run_forward(model: Any, arrays: Arrays) -> Any:
    """Return a torch model's output for one batch from `run_batched`."""
    import torch

    with torch.inference_mode():
        return model(**{k: torch.from_numpy(v).to(model.device) for k, v in arrays.items()})
