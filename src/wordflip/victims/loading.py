"""Create a Victim from a model spec or object."""

import copy
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from wordflip.cache import digest_file
from wordflip.data.label_sets import Label, LabelSet, collect_members
from wordflip.errors import InputError, require_extra, require_torch
from wordflip.plugins import instantiate_plugin, load_object, require_identity, resolve_source_file
from wordflip.settings import Group, ModelSettings
from wordflip.settings.model import (
    MODEL_SPEC_FORMATS,
    AdapterSettings,
    AnswerSettings,
    ChatSettings,
    EndpointSettings,
    PromptSettings,
    RemoteSettings,
)
from wordflip.victims.base import Victim
from wordflip.victims.function import FunctionVictim
from wordflip.victims.huggingface import HuggingFaceVictim
from wordflip.victims.onnx import OnnxVictim
from wordflip.victims.predictions import OutputFormat
from wordflip.victims.prompted.prompt import Prompt
from wordflip.victims.sklearn import SklearnVictim, split_binarizer
from wordflip.victims.timeouts import call_with_timeout

_URL_SCHEMES = ("http", "https")
_KINDS = (*_URL_SCHEMES, "openai", "llm", "py", "sklearn", "hf", "onnx")
_KINDS_BY_GROUP: dict[type[Group], tuple[str, ...]] = {
    EndpointSettings: _URL_SCHEMES,
    AnswerSettings: (*_URL_SCHEMES, "openai", "llm"),
    RemoteSettings: (*_URL_SCHEMES, "openai"),
    ChatSettings: ("openai",),
    PromptSettings: ("openai", "llm"),
    AdapterSettings: ("llm",),
}


def load_victim(
    model: object, settings: ModelSettings, data_labels: Sequence[Label | None] = ()
) -> Victim:
    """`data_labels` are a prompted model's classes, unless `settings.classes` is set."""
    kind, _, name = model.partition(":") if isinstance(model, str) else ("", "", "")
    if isinstance(model, str) and not (name and kind in _KINDS):
        raise InputError(f"--model has no valid model prefix. Expected {MODEL_SPEC_FORMATS}.")
    _reject_unused_options(kind, settings)
    if kind in ("hf", "llm"):
        require_torch()
    elif kind == "onnx":
        require_extra("onnx", "onnxruntime", "transformers")
    if isinstance(model, Victim) and settings.timeout:
        raise InputError("--timeout does not apply to a Victim instance. Pass its class or spec.")
    if any(isinstance(label, LabelSet) for label in data_labels):
        settings = settings.model_copy(update={"multi_label": True})
    names = sorted(collect_members(data_labels))
    output_format = OutputFormat(settings.multi_label, settings.classes, len(names))
    prompt = Prompt(settings, names) if kind in _KINDS_BY_GROUP[PromptSettings] else None
    # Remote victims use no workers: all requests must share one rate limiter.
    if kind in _URL_SCHEMES:
        from wordflip.victims.remote.endpoint import EndpointVictim

        return EndpointVictim(str(model), settings, output_format)
    if prompt and kind == "openai":
        from wordflip.victims.remote.openai import OpenAIVictim

        return OpenAIVictim(name, prompt, settings)
    # The other settings may contain user objects, which must not be pickled for workers.
    fields = {field: getattr(settings, field) for field in ModelSettings.model_fields}
    build = partial(_load_local, model, prompt, output_format, ModelSettings(**fields))
    concurrent = isinstance(model, Victim) and model.concurrency > 1
    if concurrent or not (settings.ray or (settings.workers or 1) > 1):
        return build()
    from wordflip.victims.workers import cluster, pool, processes

    if settings.ray:
        gpu = (settings.device or "").startswith("cuda")
        return pool.PoolVictim(build, cluster.RayBackend(settings.ray, settings.workers, gpu))
    return pool.PoolVictim(build, processes.ProcessBackend(settings.workers or 1))


def _reject_unused_options(kind: str, settings: ModelSettings) -> None:
    for group, kinds in _KINDS_BY_GROUP.items():
        for name, field in group.model_fields.items():
            if kind not in kinds and getattr(settings, name) != field.default:
                raise InputError(
                    f"--{name.replace('_', '-')} applies only to a model that starts with "
                    f"{' or '.join(f'{prefix}:' for prefix in kinds)}. Remove it."
                )


def _load_local(
    model: object, prompt: Prompt | None, output_format: OutputFormat, settings: ModelSettings
) -> Victim:
    victim: Victim
    match model.split(":", 1) if isinstance(model, str) else None:
        case ["py", spec]:
            victim = _load_python_file(spec, output_format)
        case ["sklearn", file]:
            victim = SklearnVictim.load(file, output_format)
        case ["hf", name]:
            victim = HuggingFaceVictim.load(name, settings.device, settings.multi_label)
        case ["onnx", directory]:
            victim = OnnxVictim(directory, settings.device, settings.multi_label)
        case ["llm", name] if prompt:
            from wordflip.victims.prompted.local import LocalLLMVictim

            victim = LocalLLMVictim(name, prompt, settings)
        case _:
            victim = _wrap_object(model, output_format)
    victim.batch_size = settings.batch_size or victim.batch_size
    if victim is not model:
        vars(victim)["labels"] = partial(call_with_timeout, victim.labels, settings.timeout)
    return victim


def _load_python_file(spec: str, output_format: OutputFormat) -> Victim:
    loaded = load_object(spec)
    # An instance may be shared with a module that stays imported.
    victim = _wrap_object(
        copy.copy(loaded) if isinstance(loaded, Victim) else loaded, output_format
    )
    path = resolve_source_file(spec)
    identity = f"py:{path.name}:{spec.rpartition(':')[2]}@{digest_file(path)}"
    has_own_identity = isinstance(loaded, Victim) or type(victim) is loaded
    victim.identity = f"{identity}#{victim.identity}" if has_own_identity else identity
    return victim


def _wrap_object(model: Any, output_format: OutputFormat) -> Victim:
    if isinstance(model, type) and issubclass(model, Victim):
        model = instantiate_plugin(model)
    if isinstance(model, Victim):
        require_identity(model, "it does")
        return model
    # If the user has not imported transformers, this is none of its objects.
    if "transformers" in sys.modules and (
        victim := HuggingFaceVictim.wrap(model, output_format.is_multi_label)
    ):
        return victim
    if hasattr(split_binarizer(model)[0], "predict"):
        return SklearnVictim(model, output_format)
    if hasattr(model, "pipe_names"):  # A spaCy pipeline takes a list only through `pipe`.
        if "textcat_multilabel" in model.pipe_names:
            output_format = replace(output_format, is_multi_label=True)
        return FunctionVictim(model.pipe, output_format)
    if callable(model):
        return FunctionVictim(model, output_format)
    raise InputError(
        f"Cannot test a {type(model).__name__} as a model. Give a function from a list of texts "
        f"to a list of labels, a fitted pipeline, a transformers model, or {MODEL_SPEC_FORMATS}."
    )
