"""A classifier exported to ONNX, in a directory with its tokenizer and config."""

import mmap
import os
from pathlib import Path
from typing import Any

import numpy as np

from wordflip import hub
from wordflip.errors import InputError, describe_error, import_extra
from wordflip.victims.transformer import TransformerVictim, fingerprint_model

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


class OnnxVictim(TransformerVictim):
    def __init__(
        self, directory: str, device: str | None = None, is_multi_label: bool = False
    ) -> None:
        runtime = import_extra("onnxruntime", "onnx")
        file = _find_model_file(Path(directory))
        options = runtime.SessionOptions()
        # ONNX Runtime ignores the variable that limits every other library's threads.
        threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
        providers = _select_providers(device, runtime.get_available_providers())
        try:
            self._session = runtime.InferenceSession(file, options, providers=providers)
        except Exception as error:  # its errors share no narrower base
            raise InputError(
                f"Cannot load {file} ({describe_error(error)}). Export it again."
            ) from error
        super().__init__(
            hub.load_pretrained("AutoConfig", directory),
            hub.load_pretrained("AutoTokenizer", directory),
            is_multi_label,
        )
        self.identity = f"onnx:{fingerprint_model(directory)}"
        self.on_gpu = self._session.get_providers()[0] == _CUDA
        if device not in (None, "cpu") and not self.on_gpu:
            raise InputError(f"ONNX Runtime could not start on {device}. Try --device cpu.")
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        self._output = next((output for output in outputs if output.name == "logits"), outputs[0])
        if self._output.name in ("last_hidden_state", "token_embeddings", "sentence_embedding"):
            raise InputError(
                f"{file} outputs {self._output.name}, so it has no classification head. Export "
                "the model for the task text-classification."
            )
        self.allows_padding &= any(item.name == "attention_mask" for item in inputs)
        with (
            file.open("rb") as stream,
            mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as graph,
        ):
            # Dynamic quantization scales activations by their range over the whole batch.
            if graph.find(b"DynamicQuantize") >= 0 or inputs[0].shape[:1] == [1]:
                self.allows_batching = self.allows_padding = False
            # Converters to 16 bits cast the output back to 32 bits under these node names.
            is_reduced_precision = "16" in self._output.type or any(
                graph.find(name) >= 0
                for name in (b"graph_output_cast", b"_cast_to_", b"QuantizeLinear", b"MatMulNBits")
            )
        self.batch_invariant = not (self.allows_batching and (self.on_gpu or is_reduced_precision))

    def run_model(self, arrays: hub.Arrays) -> Any:
        zeros = np.zeros_like(arrays["input_ids"])
        feed = {
            node.name: arrays.get(node.name, zeros).astype(
                np.int32 if "int32" in node.type else np.int64
            )
            for node in self._session.get_inputs()
        }
        return self._session.run([self._output.name], feed)[0]


def _select_providers(device: str | None, available: list[str]) -> list[Any]:
    kind, _, index = (device or ("cuda" if _CUDA in available else "cpu")).partition(":")
    if kind == "cpu":
        return [_CPU]
    if kind != "cuda" or _CUDA not in available:
        raise InputError(
            f"ONNX Runtime cannot use --device {device}. Use cpu, or cuda with the package "
            "onnxruntime-gpu."
        )
    return [(_CUDA, {"device_id": index or "0"}), _CPU]


def _find_model_file(directory: Path) -> Path:
    files = sorted([*directory.glob("*.onnx"), *directory.glob("onnx/*.onnx")])
    default_files = [file for file in files if file.name == "model.onnx"]
    if not default_files and len(files) != 1:
        raise InputError(
            f"{directory} contains {len(files)} .onnx files. Expected a directory with model.onnx, "
            "config.json and the tokenizer's files."
        )
    return (default_files or files)[0]
