"""Loads a run's assistants, and gives the runner their stages."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from wordflip.constraints.encoder import Encoder
from wordflip.constraints.judge import JUDGE_VERSION, build_judge_prompt, parse_verdict
from wordflip.engine.assistants.client import AssistantClient
from wordflip.engine.assistants.judging import JudgingValidator
from wordflip.engine.oracle import Oracle
from wordflip.engine.scheduler import Scheduler
from wordflip.engine.validator import FlipValidator
from wordflip.errors import InputError, ModelError
from wordflip.runs.assistants import AssistantEstimate, AssistantUsage
from wordflip.runs.store import STORE, Store, open_store
from wordflip.settings import Settings
from wordflip.text import Edit, Input, get_field_names, get_fields
from wordflip.transformations.editor import Editor
from wordflip.transformations.rephrase import Rephrase
from wordflip.transformations.rephrase.prompt import (
    RewriteRequest,
    create_requests,
    parse_rewrites,
)
from wordflip.victims.completions import attribute_errors, load_completion_model


@dataclass(frozen=True)
class Assistants:
    rewriter: AssistantClient | None
    judge: AssistantClient | None
    editor: Editor
    encoder: Encoder

    @property
    def clients(self) -> list[AssistantClient]:
        return [client for client in (self.rewriter, self.judge) if client]

    def describe_settings(self) -> dict[str, str]:
        versions = {"rewriter": Rephrase.identity, "judge": JUDGE_VERSION}
        return {c.role: f"{c.model.identity} (prompt {versions[c.role]})" for c in self.clients}

    def open_log(self, store: Store) -> None:
        for client in self.clients:
            client.open_log(store)

    def rewrite_rows(
        self, inputs: Iterable[Input], scheduler: Scheduler, has_started_search: bool
    ) -> None:
        """A search that has started must resume with the same edits, so failures are then final."""
        if not self.rewriter:
            return
        requests = self._create_requests(inputs)
        prompts = [request.prompt for request in requests]
        completions = scheduler.run_one(
            self.rewriter.fetch_completions(prompts, retries_failures=not has_started_search)
        )
        if 2 * (failure_count := completions.count(None)) > len(completions):
            with attribute_errors("rewriter"):
                raise ModelError(
                    f"{failure_count:,} of {len(completions):,} requests failed "
                    f"({self.rewriter.failure_reason}). Check the server."
                )
        [rephrase] = (t for t in self.editor.transformations if isinstance(t, Rephrase))
        pairs = zip(requests, (completion or "" for completion in completions), strict=True)
        rephrase.add_completions(pairs, self.editor.tokenize, self.encoder)

    def create_validator(self, oracle: Oracle) -> FlipValidator:
        if self.judge:
            return JudgingValidator(self.editor, oracle, self.judge)
        return FlipValidator(self.editor, oracle)

    def get_usage(self) -> dict[str, AssistantUsage]:
        checks = {"rewriter": lambda text: bool(parse_rewrites(text)), "judge": _has_verdict}
        return {client.role: client.get_usage(checks[client.role]) for client in self.clients}

    def estimate_costs(
        self, inputs: Sequence[Input], max_flip_count: int, row_budget: int
    ) -> dict[str, AssistantEstimate]:
        """Return upper bounds by role. Any query of an edited text may be a flip to judge."""
        estimates = {}
        if rewriter := self.rewriter:
            prompts = {request.prompt for request in self._create_requests(inputs)}
            new = [prompt for prompt in prompts if not rewriter.is_reusable(prompt)]
            tokens = sum(map(rewriter.model.estimate_tokens, new))
            estimates["rewriter"] = AssistantEstimate(len(new), tokens)
        if judge := self.judge:
            costs = [judge.model.estimate_tokens(_build_longest_prompt(item)) for item in inputs]
            count = min(max_flip_count, len(inputs) * row_budget)
            tokens = min(count * max(costs, default=0), sum(costs) * row_budget)
            estimates["judge"] = AssistantEstimate(count, tokens)
        return estimates

    def _create_requests(self, inputs: Iterable[Input]) -> list[RewriteRequest]:
        return [r for item in inputs for r in create_requests(self.editor.tokenize(item))]


@contextmanager
def open_assistants(settings: Settings, editor: Editor, encoder: Encoder) -> Iterator[Assistants]:
    with ExitStack() as stack:
        clients = {}
        for role, is_complete in (("rewriter", lambda _: False), ("judge", _has_verdict)):
            if model := load_completion_model(role, settings, settings.device, is_complete):
                stack.callback(model.close)
                clients[role] = AssistantClient(role, model)
        _import_completions(settings, list(clients.values()))
        yield Assistants(clients.get("rewriter"), clients.get("judge"), editor, encoder)


def _import_completions(settings: Settings, clients: Sequence[AssistantClient]) -> None:
    directory, count = settings.completions_from or settings.start_from, 0
    if directory and (directory / STORE).is_file():
        with open_store(directory) as store:
            count = sum(len(client.import_completions(store)) for client in clients)
    if settings.completions_from and not count:
        raise InputError(
            f"{directory} holds no completions of this --rewriter or --judge. Give "
            "--completions-from the --out of a run with the same spec, URL and options."
        )


def _has_verdict(completion: str) -> bool:
    return parse_verdict(completion) is not None


def _build_longest_prompt(item: Input) -> str:
    """Return the judge's prompt for edits that span every field and double its length."""
    fields = zip(get_field_names(item), get_fields(item), strict=True)
    return build_judge_prompt(item, [Edit(n, 0, len(text), text, 2 * text) for n, text in fields])
