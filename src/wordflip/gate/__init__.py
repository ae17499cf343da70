"""Passing or failing a run, for CI."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wordflip.errors import InputError, WordflipError
from wordflip.gate.checks import Check, check_comparison_validity, check_regression, run_checks
from wordflip.gate.formats import Subject, format_junit, format_markdown
from wordflip.gate.limits import check_limit_names
from wordflip.gate.outputs import GateOutputs
from wordflip.reports import REPORT
from wordflip.runs.diff import Diff
from wordflip.runs.regression import Replay
from wordflip.runs.run import Run
from wordflip.runs.store import STORE, open_store
from wordflip.settings.gate import GateSettings
from wordflip.settings.paths import find_input_paths


class GateError(WordflipError, AssertionError):
    """The run did not pass its gate. For `diff`, `run` is the second run."""

    exit_status = 1

    def __init__(self, message: str, run: Run, diff: Diff | None = None) -> None:
        super().__init__(message, run, diff)
        self.run, self.diff = run, diff

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass
class Gate:
    settings: GateSettings
    outputs: GateOutputs
    command_settings: dict[str, Any]
    fail_if_worse: bool

    def check_limit_names(self, kinds: Collection[str], fallback: str | None) -> None:
        check_limit_names(self.settings.fail_above, kinds, fallback is not None)

    def check_preconditions(self, labelled: bool, out: str | Path | None) -> None:
        """Reject a run that could never pass, before any query is sent."""
        if self.settings.min_accuracy is not None and not labelled:
            raise InputError(
                "--min-accuracy needs labels, and the data has none. Name their column with "
                "--label, or use --fail-above."
            )
        if not self.settings.is_enabled or out is None or not Path(out, STORE).exists():
            return
        with open_store(Path(out)) as store:
            if store.has_started_search:
                raise InputError(
                    f"{out} holds an earlier run, and a gate never passes on earlier answers, "
                    "since the model may have changed. Remove that directory or choose a new "
                    "--out. To resume the run instead, leave out the gate's options."
                )
            store.clear_checkpoints()

    def enforce[R: Run](self, run: R) -> R:
        __tracebackhide__ = True
        is_enabled = self.settings.is_enabled or self.fail_if_worse
        checks = run_checks(run, self.settings) if is_enabled else []
        if self.fail_if_worse and isinstance(run, Replay) and (report := run.comparison):
            checks = [*check_regression(report), check_comparison_validity(report), *checks]
        self.write_checks(checks, run)
        if message := _describe_failures(checks):
            raise GateError(message + (f" See {run.folder / REPORT}" if run.folder else ""), run)
        return run

    def enforce_diff(self, diff: Diff, after: Run) -> Diff:
        __tracebackhide__ = True
        checks = list(check_regression(diff)) if self.fail_if_worse else []
        if self.settings.is_enabled or self.fail_if_worse:
            checks.append(check_comparison_validity(diff))
        self.write_checks(checks, diff)
        if message := _describe_failures(checks):
            raise GateError(message, after, diff)
        return diff

    def write_checks(self, checks: list[Check], subject: Subject = None) -> None:
        if self.settings.junit or self.settings.markdown:
            junit, markdown = format_junit(checks, subject), format_markdown(checks, subject)
            self.outputs.write_results(junit, markdown)


def _describe_failures(checks: Sequence[Check]) -> str:
    details = " ".join(check.detail for check in checks if not check.passed)
    return details and f"The gate failed. {details}"


@contextmanager
def open_gate(
    settings: Mapping[str, Any],
    inputs: Sequence[object] = (),
    out: Path | None = None,
    fail_if_worse: bool = False,
) -> Iterator[Gate]:
    """Split off the gate's `settings`, and keep its files current however the run ends.

    `inputs` are the command's data and model arguments, and `out` is its resolved output directory.
    """
    gate_settings = GateSettings.extract(settings)
    command_settings = {k: v for k, v in settings.items() if k not in GateSettings.model_fields}
    outputs = GateOutputs(gate_settings, find_input_paths(inputs, settings), out)
    gate = Gate(gate_settings, outputs, command_settings, fail_if_worse)
    unfinished = [_make_unfinished_check()]
    gate.outputs.write_placeholders(
        format_junit(unfinished, None), format_markdown(unfinished, None)
    )
    try:
        yield gate
    except GateError:
        raise
    except BaseException as error:
        with suppress(InputError):
            gate.write_checks([_make_unfinished_check(str(error))])
        raise


def _make_unfinished_check(reason: str = "") -> Check:
    return Check("complete", False, f"The run did not finish. {reason}".strip())
