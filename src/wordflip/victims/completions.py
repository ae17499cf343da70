"""Load an assistant as a `Victim` whose inputs are prompts and whose labels are completions."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from wordflip.cache import digest_file
from wordflip.errors import InputError, ModelError, WordflipError, describe_error, require_torch
from wordflip.plugins import load_object, resolve_source_file
from wordflip.settings import ModelSettings
from wordflip.settings.assistants import (
    ASSISTANT_OPTIONS,
    ASSISTANT_SPEC_FORMATS,
    AssistantSettings,
)
from wordflip.text import Input
from wordflip.victims.base import Victim
from wordflip.victims.prompted.answers import remove_reasoning
from wordflip.victims.prompted.prompt import BasePrompt
from wordflip.victims.timeouts import call_with_timeout

DEFAULT_MAX_TOKENS = 1024
DEFAULT_TIMEOUT_SECONDS = 300
LOCAL_BATCH_SIZE = 8
"""Completions are logged after each batch, so this bounds what an interruption loses."""

_LOCAL_OPTIONS = {"llm": ("max_tokens", "timeout"), "py": ("timeout",)}
_CONTRACT = "It must take a list of prompts and return a list of as many strings."


class VerbatimPrompt(BasePrompt):
    """Sends each input as the user message, and returns the completion without its reasoning."""

    def __init__(self, max_tokens: int, is_complete: Callable[[str], bool]) -> None:
        self.max_tokens, self.fingerprint_fields = max_tokens, [max_tokens]
        self._is_complete = is_complete

    def build_messages(self, item: Input) -> list[dict[str, str]]:
        return [{"role": "user", "content": str(item)}]

    def is_final(self, completion: str) -> bool:
        return self._is_complete(remove_reasoning(completion))

    def parse(self, completion: str, is_truncated: bool = False) -> str:
        answer = remove_reasoning(completion)
        if is_truncated and not self._is_complete(answer):
            return answer.rpartition("\n")[0]
        return answer


class CompletionFunction(Victim):
    def __init__(self, function: Callable[[list[Input]], Any], identity: str) -> None:
        self._function, self.identity = function, identity

    def labels(self, inputs: Sequence[Input]) -> list[str | None]:
        try:
            output = self._function(list(inputs))
            is_list = isinstance(output, Iterable) and not isinstance(output, str | Mapping)
            completions = list(output) if is_list else []
        except (Exception, SystemExit) as error:
            raise ModelError(f"The function raised {describe_error(error)}. {_CONTRACT}") from error
        if len(completions) != len(inputs) or not all(
            isinstance(completion, str | None) for completion in completions
        ):
            raise InputError(
                f"The function returned {output!r:.60} for {len(inputs)} prompts. {_CONTRACT}"
            )
        return [completion and remove_reasoning(completion) for completion in completions]


def load_completion_model(
    role: str, settings: AssistantSettings, device: str | None, is_complete: Callable[[str], bool]
) -> Victim | None:
    """`role` is "rewriter" or "judge". Only its own settings apply, never the victim's."""
    spec, url, key_env, options = (
        getattr(settings, role + suffix) for suffix in ("", "_url", "_key_env", "_option")
    )
    if spec is None:
        if url is not None or key_env is not None or options:
            raise InputError(f"Options of the {role} are set, but --{role} is not. Add --{role}.")
        return None
    kind, _, name = spec.partition(":") if isinstance(spec, str) else ("py", "", "")
    if not (callable(spec) or (name and kind in ("openai", *_LOCAL_OPTIONS))):
        raise InputError(f"--{role} is not valid. Expected {ASSISTANT_SPEC_FORMATS}.")
    if url == "":  # Such as an unset shell variable. Texts must not go to OpenAI instead.
        raise InputError(f"--{role}-url is empty. Give the server's URL, or omit the option.")
    if kind != "openai" and (url or key_env):
        raise InputError(f"--{role}-url and --{role}-key-env apply only to openai:. Remove them.")
    options = {key.replace("-", "_"): value for key, value in options.items()}
    allowed = _LOCAL_OPTIONS.get(kind, ASSISTANT_OPTIONS)
    if unknown := options.keys() - set(allowed):
        raise InputError(
            f"For {kind}:, --{role}-option has no {min(unknown)}. Choose from {', '.join(allowed)}."
        )
    defaults = {"timeout": DEFAULT_TIMEOUT_SECONDS} if kind == "openai" else {}
    with attribute_errors(role):
        own = ModelSettings.parse(
            defaults | options | {"base_url": url, "key_env": key_env, "device": device}
        )
        prompt = VerbatimPrompt(own.max_tokens or DEFAULT_MAX_TOKENS, is_complete)
        if kind == "openai":
            from wordflip.victims.remote.openai import OpenAIVictim

            return OpenAIVictim(name, prompt, own)
        model = _load_local_model(name, prompt, own) if kind == "llm" else _load_function(spec)
    model.batch_size = LOCAL_BATCH_SIZE
    vars(model)["labels"] = partial(call_with_timeout, model.labels, own.timeout)
    return model


def _load_local_model(name: str, prompt: VerbatimPrompt, settings: ModelSettings) -> Victim:
    require_torch()
    from wordflip.victims.prompted.local import LocalLLMVictim

    return LocalLLMVictim(name, prompt, settings)


def _load_function(spec: Any) -> Victim:
    if not isinstance(spec, str):
        return CompletionFunction(spec, f"py:{getattr(spec, '__name__', type(spec).__name__)}")
    spec = spec.removeprefix("py:")
    function, path, name = load_object(spec), resolve_source_file(spec), spec.rpartition(":")[2]
    if not callable(function):
        raise InputError(f"{name} is not a function. {_CONTRACT}")
    return CompletionFunction(function, f"py:{path.name}:{name}@{digest_file(path)}")


@contextmanager
def attribute_errors(role: str) -> Iterator[None]:
    """The adapters' messages name the victim's options. Name those of `role` instead."""
    flags = {"--base-url": f"--{role}-url", "--key-env": f"--{role}-key-env"}
    flags |= {f"--{n.replace('_', '-')}": f"--{role}-option {n}" for n in ASSISTANT_OPTIONS}
    try:
        yield
    except WordflipError as error:
        message = re.sub(r"--[a-z-]+", lambda match: flags.get(match[0], match[0]), str(error))
        raise type(error)(f"In --{role}: {message}") from error.__cause__
