"""The files of a model on the Hugging Face Hub."""

import json
import math
import mmap
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordflip.errors import InputError, describe_error

type Tokenize = Callable[[Sequence[str]], list[list[int]]]
"""Map texts to token ids, without special tokens."""


def download_file(repository: str, filename: str) -> Path:
    """Return the file's path in the Hugging Face cache. A cached file costs no request."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, filename), str):
        return Path(cached)
    print(f"Downloading {filename} of {repository}", file=sys.stderr)
    try:
        return Path(hf_hub_download(repository, filename))
    except Exception as error:  # The HTTP and Xet clients' errors share no narrower base class.
        raise InputError(
            f"Cannot download {filename} of {repository} ({describe_error(error)}). Check the "
            "network "
            f"and the disk, or run `hf download {repository} {filename}` on a connected machine "
            "and copy its Hugging Face cache here."
        ) from error


class MappedWeights:
    """Views of a safetensors file's float tensors. The safetensors library would copy."""

    def __init__(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                self._map = content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
            data_offset = 8 + int.from_bytes(content[:8], "little")
            self.arrays: dict[str, NDArray[np.float32]] = {
                name: np.frombuffer(
                    content, np.float32, math.prod(t["shape"]), data_offset + t["data_offsets"][0]
                ).reshape(t["shape"])
                for name, t in json.loads(content[8:data_offset]).items()
                if t.get("dtype") == "F32"
            }
        except ValueError as error:
            raise InputError(
                f"{path} is damaged ({describe_error(error)}). Delete it, and it is downloaded "
                "again."
            ) from error

    def release_pages(self) -> None:
        """Return the pages read so far to the file cache, from which they are mapped on demand."""
        if sys.platform != "win32":
            self._map.madvise(mmap.MADV_DONTNEED)


def load_tokenizer(path: Path) -> Tokenize:
    if path.suffix == ".model":
        return _load_sentencepiece(path)
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_file(str(path))
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = tokenizer.truncation = None
        tokenizer = tokenizer.compile()
    else:  # transformers, in the torch extra, requires tokenizers 0.23.
        tokenizer.no_padding()
        tokenizer.no_truncation()
    return lambda texts: [
        list(encoding.ids)
        for encoding in tokenizer.encode_batch(list(texts), add_special_tokens=False)
    ]


def _load_sentencepiece(path: Path) -> Tokenize:
    """XLM-RoBERTa's vocabulary, which takes five times the memory in the tokenizers library."""
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(model_file=str(path))
    # The model's ids are shifted by one, except that of the unknown token.
    return lambda texts: [
        [index + 1 if index else 3 for index in processor.encode(text)] for text in texts
    ]
