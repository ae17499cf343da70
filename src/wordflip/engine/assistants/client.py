"""Sends one assistant's prompts, and appends its completions to the query log."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from wordflip.cache import digest
from wordflip.engine.scheduler import BatchCoroutine
from wordflip.runs.assistants import AssistantUsage
from wordflip.runs.metadata import MetadataKey
from wordflip.runs.store import Store
from wordflip.victims import Failed, Prediction, Victim
from wordflip.victims.completions import attribute_errors


class AssistantClient:
    """It outlives a store, so that the runs of a comparison share their completions."""

    def __init__(self, role: str, model: Victim) -> None:
        self.role, self.model = role, model
        self.batch_size, self.concurrency = model.batch_size, model.concurrency
        self.source = f"{role} {model.identity}"
        self.failure_reason = ""
        self._usage_key = MetadataKey[Mapping[str, int]](f"usage of {self.source}", {})
        self._reusable: dict[bytes, str] = {}

    def import_completions(self, store: Store) -> dict[bytes, str | None]:
        """Make a run's completions reusable, and return them with None for a failed request."""
        logged = store.load_completions(self.source)
        self._reusable |= {key: text for key, text in logged.items() if text is not None}
        return logged

    def open_log(self, store: Store) -> None:
        self._store, self._logged = store, self.import_completions(store)
        self._old_failures = {key for key, text in self._logged.items() if text is None}
        self._usage = Counter(store.get_metadata(self._usage_key))
        self._usage.subtract(self._get_model_usage())

    def is_reusable(self, prompt: str) -> bool:
        return digest(prompt) in self._reusable

    def fetch_completions(
        self, prompts: Sequence[str], retries_failures: bool = True
    ) -> BatchCoroutine[list[str | None]]:
        """`retries_failures` applies to the requests that failed in an earlier invocation."""
        keys = list(map(digest, prompts))
        missing = {
            key: prompt
            for key, prompt in zip(keys, prompts, strict=True)
            if key not in self._logged or (retries_failures and key in self._old_failures)
        }
        self._log_completions({k: self._reusable[k] for k in missing if k in self._reusable})
        if batch := {key: prompt for key, prompt in missing.items() if key not in self._reusable}:
            yield self, batch
        return [self._logged[key] for key in keys]

    def get_length(self, prompt: str) -> int:
        return len(prompt)

    def count_items(self, item_count: int) -> None:
        self._usage["requests"] += item_count
        self._save_usage()

    def process_batch(self, prompts: Sequence[str]) -> Sequence[Prediction]:
        with attribute_errors(self.role):
            return self.model.labels(prompts)

    def record_outputs(self, batch: dict[bytes, str], outputs: Sequence[Prediction]) -> None:
        completions: dict[bytes, str | None] = {}
        for key, output in zip(batch, outputs, strict=True):
            if isinstance(output, Failed):
                completions[key], self.failure_reason = None, output.reason
            else:
                completions[key] = self._reusable[key] = str(output or "")
        self._log_completions(completions)
        self._save_usage()

    def get_usage(self, is_usable: Callable[[str], bool]) -> AssistantUsage:
        return AssistantUsage(
            model=self.model.identity,
            prompts=len(self._logged),
            failures=sum(text is None or not is_usable(text) for text in self._logged.values()),
            **self._store.get_metadata(self._usage_key),
        )

    def _log_completions(self, completions: Mapping[bytes, str | None]) -> None:
        self._store.add_completions(self.source, completions)
        self._logged |= completions
        self._old_failures.difference_update(completions)

    def _get_model_usage(self) -> dict[str, int]:
        return {name: n for name, n in self.model.get_usage().items() if name != "requests"}

    def _save_usage(self) -> None:
        self._store.set_metadata(self._usage_key, self._usage + Counter(self._get_model_usage()))
