"""Augment training data with flips, and with random edits that pass the same checks."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched

from wordflip.candidates.kinds import SUBSTITUTION_KINDS, SYNONYM
from wordflip.constraints.base import Options
from wordflip.data.label_sets import get_members, map_members, require_label
from wordflip.data.split import get_text_key
from wordflip.edits import EditableText, EditSource, get_substitution
from wordflip.engine.labels import compute_label_key
from wordflip.hardening.augmented_data import AugmentedExample, Origin, Variant
from wordflip.hardening.normalizer import NormalizerBuilder
from wordflip.runs.results import Flip
from wordflip.runs.run import Run
from wordflip.settings.harden import HardenSettings
from wordflip.text import EditSet, Input, Text, compute_edit_cap, match_case
from wordflip.transformations.editor import Editor
from wordflip.transformations.substitution import Substitution

type _WordPair = tuple[str, str]
type _Weights = dict[int, dict[str, float]]
"""The sampling weight of each option, by site index."""
_LEARNED_WEIGHT = 4  # Sampling weight relative to other substitutions.
_BASE_RATE = 0.03  # A kind that flipped no row still gets some copies.
_CHECKS_PER_ROUND_ROW = 2
_CHUNK_SIZE, _MAX_FINDINGS = 250, 3


@dataclass
class Augmenter:
    examples: list[AugmentedExample]
    held_out: set[str]
    """Keys of the texts excluded from training."""
    test_keys: set[str]
    """Keys of the texts that measure a repair, which therefore must not inform it."""
    settings: HardenSettings
    editor: Editor
    normalizer: NormalizerBuilder
    _learned: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    _banned: set[_WordPair] = field(default_factory=set)
    _kind_rates: dict[str, float] = field(default_factory=dict)
    _check_budget: int = 0
    findings: list[str] = field(default_factory=list)
    """The titles of the first round's best findings."""

    def list_training_examples(self) -> list[AugmentedExample]:
        return [e for e in self.examples if get_text_key(e.text) not in self.test_keys]

    def add_saved_run(self, run: Run, to_victim_label: Callable[[str], str]) -> list[str]:
        """Add the flips of a saved run, possibly on other data, and return warnings."""
        gold = {
            map_members(lambda y: compute_label_key(to_victim_label(y)), label): label
            for label in {f.label for f in self.examples}
        }
        self._banned = {get_substitution(e) for f in run.load_rejected_flips() for e in f.edits}
        by_text = {example.text: example for example in self.examples}
        flips = run.load_accepted_flips()
        usable = [flip for flip in flips if get_text_key(flip.text) not in self.held_out]
        labelled = [
            flip
            for flip in usable
            if flip.text in by_text
            or (flip.labelled and map_members(compute_label_key, require_label(flip.label)) in gold)
        ]
        for flip in labelled:
            if flip.text not in by_text:
                label = gold[map_members(compute_label_key, require_label(flip.label))]
                by_text[flip.text] = AugmentedExample(flip.row, flip.text, label, "flips")
                self.examples.append(by_text[flip.text])
            self._add_flips(by_text[flip.text], flip.flips, 1)
        # `sensitive_swaps` is computed from all of the run's rows.
        if self.test_keys.isdisjoint(get_text_key(result.text) for result in run.results):
            self._learn((swap.before, swap.after) for swap in run.summary.sensitive_swaps)
            self._record_rates(run)
        skipped = {
            "their rows are held out": len(flips) - len(usable),
            "their rows have no gold label that the training data has": len(usable) - len(labelled),
        }
        return [f"{n:,} saved flips were left out: {reason}." for reason, n in skipped.items() if n]

    def add_round(self, run: Run, attacked: Sequence[AugmentedExample], number: int) -> None:
        for result in run.flips:
            flips = [
                f for f in result.flips if self._banned.isdisjoint(map(get_substitution, f.edits))
            ]
            self._add_flips(attacked[result.row], flips, number)
        self._learn((swap.before, swap.after) for swap in run.summary.sensitive_swaps)
        self._record_rates(run)
        if number == 1:
            self.findings = [finding.title for finding in run.summary.findings[:_MAX_FINDINGS]]

    def add_copies(self, number: int) -> Iterator[float]:
        """Add each example's variants for round `number`. Yield the fraction completed."""
        editor, settings = self.editor, self.settings
        if substitution := editor.substitution:
            adjusted = replace(substitution, adjust_candidates=self._adjust_candidates)
            editor = replace(editor, transformations=[adjusted, *editor.transformations[1:]])
        # A judge reads only flips, and an unjudged synonym must not get a gold label.
        self._check_budget = 0 if settings.judge else _CHECKS_PER_ROUND_ROW * settings.round_rows
        # The order decides which rows get the limited synonym checks.
        shuffled = random.Random(f"{settings.seed}:{number}").sample(
            self.examples, len(self.examples)
        )
        for index, examples in enumerate(batched(shuffled, _CHUNK_SIZE, strict=False)):
            yield index * _CHUNK_SIZE / len(shuffled)
            texts = [editor.tokenize(example.text) for example in examples]
            editable = editor.find_edits(texts, [len(text) for text in texts])
            copies = []
            for example, text in zip(examples, editable, strict=True):
                if number == 1 and get_text_key(example.text) not in self.test_keys:
                    self.normalizer.record_edits(text)
                rng = random.Random(f"{settings.seed}:{number}:{example.source}:{example.row}")
                copies += [(example, text, e) for e in self._sample_copies(example, text, rng) if e]
            violations = editor.validate_flips([copy[1:] for copy in copies])
            for (example, text, edits), violation in zip(copies, violations, strict=True):
                if not violation:
                    learned = any(self._is_learned(text.words[i], w) for i, w in edits.items())
                    origin: Origin = "learned" if learned else "candidate"
                    variant = Variant(origin, number, text.describe(edits))
                    self._add_variant(example, text.render(edits), variant)

    def _add_flips(self, example: AugmentedExample, flips: Iterable[Flip], number: int) -> None:
        for flip in flips:
            self._add_variant(example, flip.adversarial, Variant("flip", number, flip.edits))
            self._learn(get_substitution(e) for e in flip.edits if e.kind in SUBSTITUTION_KINDS)

    def _record_rates(self, run: Run) -> None:
        for kind, rates in run.summary.kinds.items():
            self._kind_rates[kind] = rates.success_rate or 0
        flips = (flip for result in run.flips for flip in result.flips)
        self.normalizer.weak_kinds.update(edit.kind for flip in flips for edit in flip.edits)
        self.normalizer.weak_kinds.update(finding.kind for finding in run.summary.findings)

    def _add_variant(self, example: AugmentedExample, text: Input, variant: Variant) -> None:
        if get_text_key(text) not in self.held_out:
            example.variants.setdefault(text, variant)

    def _learn(self, substitutions: Iterable[_WordPair]) -> None:
        for before, after in substitutions:
            self._learned[before].add(after)

    def _is_learned(self, word: str, other: str) -> bool:
        return other.lower() in self._learned.get(word.lower(), ())

    def _adjust_candidates(self, text: Text, proposed: Options) -> Options:
        """Add learned substitutions to `proposed`."""
        candidates = {}
        for i, (word, token) in enumerate(zip(text.words, text.tokens, strict=True)):
            learned = sorted(self._learned.get(word.lower(), ())) if token.editable else ()
            if options := [*proposed.get(i, ()), *(match_case(word, w) for w in learned)]:
                candidates[i] = list(dict.fromkeys(options))
        return candidates

    def _sample_copies(
        self, example: AugmentedExample, text: EditableText, rng: random.Random
    ) -> Iterator[EditSet]:
        """Each copy has edits of one kind. A kind that flips more rows is drawn more often."""
        probabilities = text.get_pass_probabilities()
        by_source: dict[EditSource, _Weights] = defaultdict(dict)
        for index, source, site in sorted(text.list_sites(), key=lambda entry: entry[0]):
            word = text.words[index].lower()
            weights = {
                option: probabilities[index][option]
                * (_LEARNED_WEIGHT if self._is_learned(word, option) else 1)
                for option in site.options
                if (word, option.lower()) not in self._banned
            }
            if weights and self._applies_to(source, example):
                by_source[source][index] = by_source[source].get(index, {}) | weights
        cap = compute_edit_cap(self.settings.max_edit_rate, len(text))
        for _ in range(self.settings.copies):
            sources = [s for s in by_source if self._check_budget > 0 or not _needs_model(s)]
            if len(sources) > 1:
                rates = (max(self._kind_rates.get(kind, 0) for kind in s.kinds) for s in sources)
                sources = rng.choices(sources, [_BASE_RATE + rate for rate in rates])
            for source in sources:
                self._check_budget -= _needs_model(source)
                # The check rejects a whole copy for one doubtful synonym.
                max_sites = 1 if _needs_model(source) else cap
                yield _sample_edits(text, by_source[source], max_sites, cap, rng)

    def _applies_to(self, source: EditSource, example: AugmentedExample) -> bool:
        """Padding keeps only a label such as spam, which `--from-label` names."""
        if "padding" not in source.kinds or (label := self.settings.from_label) is None:
            return True
        members = get_members(example.label)
        spellings = *members, *(str(self.settings.label_map.get(y, y)) for y in members)
        return compute_label_key(label) in map(compute_label_key, spellings)


def _needs_model(source: EditSource) -> bool:
    """Whether validating an edit runs a language model, which costs more than the training."""
    is_constrained = isinstance(source, Substitution) and source.constraint is not None
    return is_constrained and list(source.kinds) == [SYNONYM]


def _sample_edits(
    text: EditableText, weights: _Weights, max_sites: int, cap: int, rng: random.Random
) -> EditSet:
    edits: EditSet = {}
    # Sorting by exponential variates is weighted sampling without replacement.
    for index in sorted(weights, key=lambda i: rng.expovariate(max(weights[i].values())))[
        :max_sites
    ]:
        [option] = rng.choices(list(weights[index]), list(weights[index].values()))
        extended = text.resolve_conflicts({**edits, index: option})
        if text.is_allowed(extended, cap):
            edits = extended
    return edits
