"""A finding's title and advice."""

from collections import Counter
from collections.abc import Sequence

from wordflip.data.label_sets import format_label
from wordflip.engine.findings.measurement import SingleFlip
from wordflip.runs.findings import CAPITALIZED, LOWER_CASE, UPPER_CASE, Rule
from wordflip.runs.visible import quote_text

MIN_ROWS_FOR_PERCENTAGE = 100
_KIND_PHRASES = {
    "synonym": ("A synonym", "for"),
    "typo": ("A typo", "in"),
    "homophone": ("A homophone", "of"),
    "case": ("A change of letter case", "in"),
    "punctuation": ("A change of punctuation", "in"),
    "spacing": ("A change of spacing", "in"),
    "contraction": ("Adding or expanding a contraction", "in"),
    "chat": ("A chat spelling", "of"),
    "variant": ("A variant spelling", "of"),
    "grammar": ("A grammar slip", "in"),
    "filler": ("A filler phrase", "at"),
    "sound": ("A character that sounds alike", "in"),
    "glyph": ("A character that looks alike", "in"),
    "split": ("A split character", "in"),
    "name": ("Another name", "for"),
    "disguise": ("A disguised spelling", "of"),
    "padding": ("Padding", "around"),
    "rephrase": ("A rephrasing", "of"),
}
"""The noun phrase of each kind, and the preposition that joins it to a word."""
_CASE_TEMPLATES = {
    UPPER_CASE: ("Writing in upper case", "Writing {} in upper case"),
    LOWER_CASE: ("Writing in lower case", "Writing {} in lower case"),
    CAPITALIZED: ("Capitalizing a word", "Capitalizing {}"),
}
_SPACING_SUBJECTS = {
    (" ", ""): "Joining two words",
    ("", " "): "Splitting a word",
    (" ", "  "): "A double space",
    (" ", "\xa0"): "A non-breaking space",
}
_INSERTION_VERBS = {"start": "Starting with", "end": "Ending with", None: "Inserting"}


def format_title(rule: Rule, flips: Sequence[SingleFlip], flipped: int, rows: int) -> str:
    subject = _format_subject(rule, flips)
    suffix = "" if rule.label is None else f" of the class {quote_text(rule.label)}"
    if rows < MIN_ROWS_FOR_PERCENTAGE or rule.is_about_word:
        return f"{subject} breaks {flipped:,} of {rows:,} rows{suffix}"
    rate = flipped / rows
    digits = int(rate < 0.01 or 0.99 < rate < 1)
    return f"{subject} changes {rate:.{digits}%} of predictions{suffix}"


def _format_subject(rule: Rule, flips: Sequence[SingleFlip]) -> str:
    default = f"An edit by {quote_text(rule.kind)}", "of"
    noun, preposition = _KIND_PHRASES.get(rule.kind, default)
    before = quote_text(rule.before or "")
    if rule.after is None:
        if rule.position:
            return f"{noun} at the {rule.position}"
        return noun if rule.before is None else f"{noun} {preposition} {before}"
    if rule.after in _CASE_TEMPLATES:
        return _CASE_TEMPLATES[rule.after][rule.before is not None].format(before)
    if not rule.position and (subject := _SPACING_SUBJECTS.get((rule.before or "", rule.after))):
        return subject
    after = quote_text(_restore_case(rule.after, flips))
    if not rule.before:
        return f"{_INSERTION_VERBS[rule.position]} {after}"
    return f"Replacing {before} with {after}" if rule.after else f"Dropping {before}"


def _restore_case(value: str, flips: Sequence[SingleFlip]) -> str:
    """Return the most frequent spelling of the lower-case `value` in the edits."""
    spellings = Counter(
        spelling
        for after in (flip.edit.after for flip in flips)
        if (spelling := after[after.lower().find(value) :][: len(value)]).lower() == value
    )
    return max(spellings, key=spellings.__getitem__, default=value)


def format_advice(rule: Rule, flips: Sequence[SingleFlip], kind_advice: str) -> str:
    sentences = [kind_advice]
    if rule.is_about_word:
        word = quote_text(rule.before or "")
        sentences.append(f"Train on copies of the rows that contain {word}, with this edit.")
    elif rule.position and rule.after:
        phrase = quote_text(_restore_case(rule.after, flips))
        sentences.append(f"Make sure that this covers {phrase} at the {rule.position} of a text.")
    elif rule.is_whole_kind:
        sentences.append("`wordflip harden` retrains on such edits.")
    [(label, count)] = Counter(flip.label for flip in flips).most_common(1)
    if count > len(flips) / 2:
        sentences.append(
            f"{count:,} of {len(flips):,} known flips go to {quote_text(format_label(label))}."
        )
    return " ".join(sentences)
