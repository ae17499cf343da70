"""The flips, findings and verdicts of a run, as the page's script reads them."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from wordflip.data.label_sets import LabelSet, format_label, list_label_changes
from wordflip.runs.findings import Finding
from wordflip.runs.results import Result
from wordflip.runs.verdicts import Verdicts, matches_finding
from wordflip.text import Edit, Input, get_field_names, get_fields

MAX_WEIGHTED_WORDS, MAX_EXAMPLES = 5, 3


def compute_digest(value: object) -> str:
    """The browser's storage holds these digests, and so none of the user's text."""
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=8).hexdigest()


def serialize_row(result: Result, length_bin: str, findings: Sequence[Finding]) -> dict[str, Any]:
    label = result.label
    flips = [
        _drop_empty_values(
            id=compute_digest((result.row, flip.adversarial)),
            kind=flip.kind,
            to=format_label(flip.adversarial_label),
            changes=list_label_changes(label, flip.adversarial_label)
            if isinstance(label, LabelSet)
            else None,
            outcome=flip.outcome,
            query=flip.first_flip_query or result.first_flip_query or 1,
            similarity=result.similarity if flip is result.flips[0] else None,
            edits=_serialize_edits(result.text, flip.edits),
            findings=[n for n, f in enumerate(findings) if matches_finding(f, result, flip.edits)],
        )
        for flip in result.flips
    ]
    return _drop_empty_values(
        row=result.row,
        id=result.id,
        groups=list(result.groups.values()),
        fields=get_fields(result.text),
        label=format_label(label),
        isSet=isinstance(label, LabelSet) or None,
        classes=label if isinstance(label, LabelSet) else None,
        labelled=result.labelled,
        tokens=result.tokens,
        length=length_bin,
        query=result.first_flip_query or 1,
        singleEditQuery=next((query for query, count in result.improvements if count == 1), None),
        pivots=result.notes.get("pivot_set"),
        topWords=_get_top_weighted_words(result),
        flips=flips,
    )


def serialize_finding(finding: Finding) -> dict[str, Any]:
    examples = [
        _drop_empty_values(
            flipId=compute_digest((example.row, example.adversarial)),
            id=example.id,
            groups=list(example.groups.values()),
            fields=get_fields(example.text),
            edits=_serialize_edits(example.text, example.edits),
            label=format_label(example.label),
            to=format_label(example.adversarial_label),
        )
        for example in finding.examples[:MAX_EXAMPLES]
    ]
    key = finding.key
    return {"id": compute_digest(key), "key": key, "title": finding.title, "examples": examples}


def serialize_verdicts(verdicts: Verdicts) -> dict[str, Any]:
    return {compute_digest(subject): v._asdict() for subject, v in verdicts.latest.items()}


def _serialize_edits(text: Input, edits: Sequence[Edit]) -> list[tuple[int, int, int, str, str]]:
    names = get_field_names(text)
    return [(names.index(e.field), e.start, e.end, e.before, e.after) for e in edits]


def _get_top_weighted_words(result: Result) -> list[str]:
    fields = get_fields(result.text)
    ranked = sorted(result.notes.get("weights", ()), key=lambda item: -item[3])[:MAX_WEIGHTED_WORDS]
    return [fields[field][start:end] for field, start, end, weight in ranked if weight > 0]


def _drop_empty_values(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, [])}
