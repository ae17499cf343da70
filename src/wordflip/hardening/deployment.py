"""A model as it is deployed: behind a normalizer, and inside the user's `--wrap` code."""

import inspect
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from wordflip.cache import digest, digest_file
from wordflip.errors import InputError, describe_error
from wordflip.hardening.normalizer import load_normalizer
from wordflip.plugins import load_object, resolve_source_file
from wordflip.settings import ModelSettings
from wordflip.settings.harden import HardenSettings
from wordflip.text import Input
from wordflip.victims import Failed, Prediction, Victim, load_victim

_CONTRACT = (
    "It must take the model and return a function from texts to labels, or take the model and "
    "the texts and return the labels."
)


class Wrapper:
    def __init__(self, settings: HardenSettings) -> None:
        function = settings.wrap
        self.identity = getattr(function, "__name__", type(function).__name__)
        if isinstance(function, str) and function.startswith("py:"):
            spec = function.removeprefix("py:")
            function = load_object(spec)
            self.identity = f"{spec.rpartition(':')[2]}@{digest_file(resolve_source_file(spec))}"
        if not callable(function):
            raise InputError(f"--wrap expects a function, as py:FILE.py:FUNCTION. {_CONTRACT}")
        try:
            inspect.signature(function).bind("model")
            self._function = function
        except TypeError:
            self._function = partial(partial, function)
        self._settings = settings

    def wrap_model(self, model: object, victim: Victim) -> Victim:
        """`model` is what the user's function receives, and `victim` is the same model."""
        try:
            predict = self._function(model)
        except (Exception, SystemExit) as error:
            raise InputError(f"--wrap raised {describe_error(error)}. {_CONTRACT}") from error
        if not callable(predict):
            raise InputError(f"--wrap returned a {type(predict).__name__}. {_CONTRACT}")
        options = self._settings.model_dump(include={"batch_size", "timeout"})
        if victim.is_multi_label:
            options |= {"multi_label": True, "classes": victim.classes}
        wrapped = load_victim(predict, ModelSettings(**options))
        wrapped.identity = f"{victim.identity} in {self.identity}"
        wrapped.classes, wrapped.indexed = victim.classes, victim.indexed
        return wrapped


class NormalizedVictim(Victim):
    def __init__(self, victim: Victim, source: str, cache: dict[Input, Prediction] | None) -> None:
        """Most edits normalize to one text, which a `cache` sends once. A noisy model has none."""
        self._victim, self._normalize, self._cache = victim, load_normalizer(source), cache
        self.identity = f"{victim.identity} behind normalizer@{digest(source).hex()[:12]}"
        self.classes, self.indexed = victim.classes, victim.indexed
        self.is_multi_label = victim.is_multi_label
        self.batch_size, self.concurrency = victim.batch_size, victim.concurrency
        self.deterministic, self.batch_invariant = victim.deterministic, victim.batch_invariant
        self.cache_hits: list[int] = []
        """One count per batch, since batches may run in threads."""

    def labels(self, inputs: Sequence[Input]) -> Sequence[Prediction]:
        normalized = self._normalize(inputs)
        if (cache := self._cache) is None:
            return self._victim.labels(normalized)
        missing = [item for item in dict.fromkeys(normalized) if item not in cache]
        new = dict(zip(missing, self._victim.labels(missing) if missing else (), strict=True))
        cache.update({item: label for item, label in new.items() if not isinstance(label, Failed)})
        self.cache_hits.append(len(inputs) - len(missing))
        return [new[item] if item in new else cache[item] for item in normalized]

    def get_abstention_advice(self) -> str:
        return self._victim.get_abstention_advice()

    def get_usage(self) -> Mapping[str, Any]:
        return self._victim.get_usage()
