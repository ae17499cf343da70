"""Query a model with a suite's texts, and evaluate the predictions against the baseline's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from wordflip.api.victim_client import VictimClient
from wordflip.data.label_sets import Label, collect_members, get_members, is_label, require_label
from wordflip.engine import noise
from wordflip.engine.goal import GoalFunction
from wordflip.engine.scheduler import Scheduler
from wordflip.runs.findings import FindingStatus
from wordflip.runs.rates import compute_kind_rates, compute_outcomes
from wordflip.runs.regression import (
    Observation,
    PairedRow,
    RegressionReport,
    RowObservations,
    Severity,
    compare_rows,
    get_severity,
    observe_result,
)
from wordflip.runs.results import NO_LABEL, Flip, Result
from wordflip.runs.suite import Suite, create_flip
from wordflip.runs.summary import REPLAY, Record, Summary, summarise
from wordflip.runs.validity import assess_diff, assess_run
from wordflip.text import Input
from wordflip.victims import Failed, Prediction

MAX_CONTROL_COUNT = 20


class SuiteReplay:
    def __init__(self, suite: Suite, client: VictimClient, is_full: bool) -> None:
        """Send every query. Without `is_full`, only flips, their originals and controls."""
        self._suite, self._client, self._is_full = suite, client, is_full
        self._names = names = client.oracle.names
        self._flipped = [row for row in suite.rows if row.flips]
        self._controls = self._select_controls()
        self._rows = suite.rows if is_full else self._flipped
        self._flips = {row.row: _list_saved_flips(row) for row in self._rows}
        self._samples = {row.row: _list_samples(row) if is_full else [] for row in self._rows}
        originals = [row.text for row in (*self._rows, *self._controls)]
        edited = [
            f.adversarial for g in (self._flips, self._samples) for x in g.values() for f in x
        ]
        self._predictions, self._is_noisy = _predict_texts(
            originals, edited, client, suite.header.noisy
        )
        names.add(p for text in originals if is_label(p := self._predictions[text]))
        labels = {p for p in self._predictions.values() if is_label(p)}
        self._classes = {label for label in labels if not names.list_unknown(label)}
        names.add(self._classes)
        pairs = [(require_label(row.label), self._predictions[row.text]) for row in self._rows]
        self._notices = names.check_predictions(
            [(label, p) for label, p in pairs if is_label(p) and names.is_known(p)]
        )
        # A label that the baseline gave is a class, even if no original has it.
        saved_labels = collect_members(f.adversarial_label for r in self._flipped for f in r.flips)
        saved_keys = {names.get_key(names.to_victim_label(label)) for label in saved_labels}
        names.add(label for label in collect_members(labels) if names.get_key(label) in saved_keys)
        self._goal = self._create_goal()

    def summarise_flips(self) -> tuple[list[Result], Summary]:
        """Return a result for each row that has a saved flip, and their summary."""
        results = [self._evaluate_row(row, self._flips[row.row]) for row in self._flipped]
        record = self._create_record(sum(result.queries for result in results))
        summary = summarise(results, record)
        summary.finding_statuses = list(self._assess_findings())
        # Each kind's base is the rows that have a saved flip of it.
        summary.kinds = {
            kind: rates[kind]
            for kind in summary.kinds
            if kind
            in (rates := compute_kind_rates((r for r in results if kind in r.edit_counts), []))
        }
        if self._is_full:  # The flips may be few or none, so validity rests on all rows.
            all_results = [
                self._evaluate_row(row, self._flips[row.row] + self._samples[row.row])
                for row in self._rows
            ]
            summary.inconclusive = assess_run(all_results, record)
            if record.fallback:
                summary.outcomes = compute_outcomes(all_results, record.fallback)
            summary.complete = all(result.status != "error" for result in all_results)
            summary.warnings = [*(entry.warning for entry in summary.inconclusive), *record.notices]
        return results, summary

    def compare_with_baseline(self) -> RegressionReport:
        rows = [self._pair_row(row) for row in self._rows]
        has_draws = self._suite.header.has_draws
        report = compare_rows(rows, bool(self._goal.fallback), "drawn" if has_draws else "held")
        report.inconclusive = [
            *self._suite.header.inconclusive,
            *assess_diff(len(rows), len(rows), changed_settings=""),
        ]
        return report

    def _assess_findings(self) -> Iterator[FindingStatus]:
        for key, title in self._suite.header.findings.items():
            failures = [
                self._evaluate_row(row, [create_flip(row, edit)]).status != "survived"
                for row in self._flipped
                if (edit := row.finding_keys.get(key))
            ]
            if failures:
                yield FindingStatus(
                    key=key,
                    title=title,
                    status="not fixed" if any(failures) else "fixed",
                    rows=len(failures),
                    remaining=sum(failures),
                )

    def _create_goal(self) -> GoalFunction:
        names, settings = self._names, self._suite.header.settings
        source, target = settings.get("from_label"), settings.get("to_label")
        if not names.is_multi_label:
            # Every flip leaves the source, and has the target in the baseline's spelling.
            saved = (str(row.flips[0].adversarial_label) for row in self._flipped)
            source, target = None, target and next(saved, target)
        source, target = (names.to_victim_label(str(y)) if y else None for y in (source, target))
        return GoalFunction(names, source, target, names.fallback)

    def _select_controls(self) -> list[Result]:
        """Select rows of other labels, to expose a near-constant model that fixes every flip."""
        if len(labels := {row.label for row in self._flipped}) != 1:
            return []
        others = [row for row in self._suite.rows if row.correct and row.label not in labels]
        return others[:MAX_CONTROL_COUNT]

    def _create_record(self, query_count: int) -> Record:
        client, header = self._client, self._suite.header
        return Record(
            model=client.victim.identity,
            method=REPLAY,
            settings=header.settings | {"budget": 1, "flips_of": header.model},
            setup_queries=max(0, client.oracle.call_count - query_count),
            model_calls=client.oracle.call_count,
            noisy=self._is_noisy,
            usage=dict(client.victim.get_usage()),
            seconds=client.seconds,
            single_label=len(self._classes) == 1,
            control_count=len(self._controls),
            control_error_count=sum(
                self._get_class(row.text) != self._get_label(row) for row in self._controls
            ),
            fallback=self._goal.fallback,
            notices=self._notices + [noise.NOTICE] * self._is_noisy,
        )

    def _get_label(self, row: Result) -> Label:
        return self._names.convert_data_label(require_label(row.label))

    def _get_class(self, text: Input) -> Label | None:
        prediction = self._predictions[text]
        return prediction if is_label(prediction) and self._names.is_known(prediction) else None

    def _evaluate_row(self, row: Result, flips: Sequence[Flip]) -> Result:
        label = self._get_label(row)
        result = Result(row=row.row, status="skipped", text=row.text, reason=NO_LABEL)
        result.id, result.groups, result.label, result.tokens = (
            row.id,
            row.groups,
            label,
            row.tokens,
        )
        result.predicted, result.queries = self._get_class(row.text), len(flips)
        result.edit_counts = dict(Counter(flip.kind for flip in flips))
        predictions = [self._predictions[t] for t in (row.text, *(f.adversarial for f in flips))]
        if failure := next((p for p in predictions if isinstance(p, Failed)), None):
            result.status, result.reason = "error", failure.reason
            return result
        if result.predicted is None:
            if is_label(predictions[0]):
                self._count_unknown_labels(result, predictions[0])
            return result
        if not result.correct:
            result.status, result.reason = "misclassified", "wrong before any edit"
            result.clean_outcome = self._goal.get_outcome(result.predicted)
            return result
        remaining: dict[str, Flip] = {}
        for flip, prediction in zip(flips, predictions[1:], strict=True):
            if not is_label(prediction):
                result.abstentions += 1
            elif not self._names.is_known(prediction):
                self._count_unknown_labels(result, prediction)
            elif self._goal.is_flip(label, prediction):
                outcome = self._goal.get_outcome(prediction)
                if (
                    kept := remaining.get(flip.kind)
                ) is None or kept.outcome == "fallback" != outcome:
                    remaining[flip.kind] = replace(
                        flip, adversarial_label=prediction, first_flip_query=1, outcome=outcome
                    )
        if remaining:
            result.status, result.reason, result.first_flip_query = "flipped", "still flips", 1
            result.set_flips(sorted(remaining.values(), key=lambda flip: flip.outcome != "wrong"))
            result.similarity = row.similarity if result.adversarial == row.adversarial else None
        elif result.abstentions or result.unknown_labels:
            result.status = "unanswered"
        else:
            result.status, result.reason = "survived", "fixed"
        return result

    def _count_unknown_labels(self, result: Result, prediction: Label) -> None:
        for name in get_members(prediction):
            if not self._names.is_known(name):
                result.unknown_labels[name] = result.unknown_labels.get(name, 0) + 1

    def _pair_row(self, row: Result) -> PairedRow:
        """Pair the random draws. A searched flip is left out: any other model fixes many."""
        label = self._get_label(row)

        def observe_edit(text: Input) -> Observation:
            prediction = self._get_class(text)
            severity = get_severity(prediction, label, self._goal.fallback)
            if severity and prediction is not None and not self._goal.is_flip(label, prediction):
                severity = Severity.CORRECT
            return Observation(severity, text, prediction)

        fallback = self._suite.header.fallback
        clean, flips = observe_result(row, fallback)
        before: dict[str, Observation] = {}
        after: dict[str, Observation] = {}
        for sample in self._samples[row.row]:
            text, prediction = sample.adversarial, sample.adversarial_label
            old = Observation(get_severity(prediction, row.label, fallback), text, prediction)
            new = observe_edit(text)
            if sample.kind not in after or new.severity > after[sample.kind].severity:
                before[sample.kind], after[sample.kind] = old, new
        predicted = self._get_class(row.text)
        new_clean = Observation(
            get_severity(predicted, label, self._goal.fallback), row.text, predicted
        )
        return PairedRow(
            result=row,
            before=RowObservations(clean, before),
            after=RowObservations(new_clean, after),
            is_stable=row.status == "survived" and not row.rejections,
            has_fixed_flip=not new_clean.severity
            and any(not observe_edit(flip.text).severity for flip in flips.values()),
        )


def _list_samples(row: Result) -> list[Flip]:
    """Return the edits that held, and the random draws that flipped."""
    return [*(create_flip(row, edit) for edit in row.held), *row.drawn_flips]


def _list_saved_flips(row: Result) -> list[Flip]:
    """Return each kind's best flip, then the other flips that the row's findings rest on."""
    flips = {flip.adversarial: flip for flip in row.flips}
    for flip in (create_flip(row, edit) for edit in row.finding_keys.values()):
        flips.setdefault(flip.adversarial, flip)
    return list(flips.values())


def _predict_texts(
    originals: Sequence[Input], edited: Sequence[Input], client: VictimClient, expect_noise: bool
) -> tuple[dict[Input, Prediction], bool]:
    """Return each text's label, confirmed by repeats if necessary, and whether noise was found."""
    if not client.oracle.batch_invariant:
        client.oracle.batch_size = 1
    texts, scheduler = [*originals, *edited], Scheduler()
    predictions = dict(zip(texts, client(texts), strict=True))

    def is_deterministic(items: Sequence[Input], repeat_count: int) -> bool:
        first = {text: p for text in items if not isinstance(p := predictions[text], Failed)}
        return noise.check_determinism(client.oracle, scheduler, first, repeat_count)[0]

    # Edited texts lie nearer to the decision boundary, so they get most of the repeats.
    edit_repeat_count = 3 * len(edited) if expect_noise else noise.INITIAL_REPEAT_COUNT
    if client.victim.deterministic or (
        is_deterministic(edited, edit_repeat_count)
        and is_deterministic(originals, noise.FLIP_REPEAT_COUNT)
    ):
        return predictions, False
    confirmed = scheduler.run(noise.confirm_label(client.oracle, text) for text in predictions)
    return {text: label for text, (label, _) in zip(predictions, confirmed, strict=True)}, True
