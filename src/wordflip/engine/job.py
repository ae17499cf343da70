"""The components of one run, and its selection of rows."""

import heapq
import json
import random
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wordflip.cache import digest
from wordflip.constraints.encoder import Encoder
from wordflip.constraints.perplexity import LanguageModel
from wordflip.constraints.words import WordEmbeddings
from wordflip.data import Rows
from wordflip.data.label_sets import collect_members, get_members, map_members
from wordflip.engine.labels import LabelNames, compute_label_key, format_labels
from wordflip.errors import InputError
from wordflip.methods import get_method_settings
from wordflip.methods.base import Learner, Method, Snapshot
from wordflip.settings import Settings
from wordflip.transformations.editor import Editor
from wordflip.victims import Victim

if TYPE_CHECKING:
    from wordflip.engine.assistants import Assistants


@dataclass(frozen=True)
class Job:
    settings: Settings
    rows: Rows
    selected_rows: Sequence[int]
    """The indices of the rows to attack, ascending."""
    train: Rows | None
    start: Snapshot | None
    """The learner's snapshot from `--start-from`."""
    victim: Victim
    method: Method | Learner
    editor: Editor
    encoder: Encoder
    embeddings: WordEmbeddings
    language_model: LanguageModel | None
    assistants: Assistants | None = None
    sample_seed: int | None = None
    """The seed of the row sample. It stays when a comparison replaces `settings`."""

    def __post_init__(self) -> None:
        if self.sample_seed is None:
            object.__setattr__(self, "sample_seed", self.settings.seed)

    def describe_settings(self) -> dict[str, Any]:
        """Return the settings that affect the results, as JSON values."""
        substitution = self.editor.substitution
        return self.settings.dump_result_settings() | {
            "kinds": self.editor.kinds,
            "candidates": substitution and substitution.candidates.name,
            "language": self.editor.language.name,
            "option": get_method_settings(self.method),
            **(self.assistants.describe_settings() if self.assistants else {}),
        }

    def get_fingerprint(self) -> dict[str, Any]:
        """Return all that a resumed run must share with the stored one."""
        settings = self.describe_settings()
        options = {f"option {name}": value for name, value in settings.pop("option").items()}
        return {
            "model": self.victim.identity,
            "method": self.method.name,
            "data": _digest_rows(self.rows),
            "train": self.train and _digest_rows(self.train),
            "start": self.start and _digest_snapshot(self.start),
            "classes": list(self.settings.classes),
            "multi-label": {"classes": list(self.settings.classes)}
            if self.victim.is_multi_label
            else None,
            **settings,
            **options,
            **self.editor.get_fingerprint(),
        }

    def download_models(self) -> None:
        """Download before the first query, so that a failure costs none."""
        if self.method.uses_vectors or self.settings.similarity or "rephrase" in self.editor.kinds:
            self.encoder.network.download_files()
            if self.settings.profile != "paper":  # Its embeddings may all be cached.
                self.encoder.network.start_loading_tokenizer()
        for transformation in self.editor.transformations:
            transformation.download_models()


def select_rows(
    rows: Rows, victim: Victim, settings: Settings, by_index: bool = False
) -> list[int]:
    """`by_index` selects the sample that a stored run of format version 1 drew."""
    indices: Sequence[int] = range(len(rows.inputs))
    if settings.from_label is not None and rows.labels:
        names = LabelNames(victim, settings.label_map, rows.labels, settings.classes)
        expected = names.get_key(names.to_victim_label(settings.from_label))
        data_labels = collect_members(rows.labels)
        matching = {
            label
            for label in data_labels
            if names.get_key(names.to_victim_label(label)) == expected
        }
        if not matching:
            raise InputError(
                f"No row has the label {settings.from_label}. Give --from-label one of the "
                f"data's labels: {format_labels(data_labels)}."
            )
        indices = [
            n
            for n, label in enumerate(rows.labels)
            if label is None or not matching.isdisjoint(get_members(label))
        ]
    if settings.per_class:
        if not rows.labels:
            raise InputError("--per-class needs labels. Name their column with --label.")
        by_label = defaultdict(list)
        for index in indices:
            for key in list(map(compute_label_key, get_members(rows.labels[index]))) or [""]:
                by_label[key].append(index)
        size, seed = settings.per_class, settings.seed
        indices = sorted({n for g in by_label.values() for n in _sample_texts(rows, g, size, seed)})
    if by_index or settings.limit is None:
        return sample_indices(indices, settings.limit, settings.seed)
    return _sample_texts(rows, indices, settings.limit, settings.seed)


def _sample_texts(rows: Rows, indices: Sequence[int], size: int, seed: int) -> list[int]:
    """Ranking distinct texts by hash keeps a text in the sample when other rows come and go."""
    if len(indices) <= size:
        return list(indices)
    first_rows = {rows.inputs[n]: n for n in reversed(indices)}
    texts = heapq.nsmallest(size, first_rows, key=lambda item: digest(json.dumps([seed, item])))
    return sorted(first_rows[item] for item in texts)


def sample_indices(indices: Iterable[int], max_count: int | None, seed: int) -> list[int]:
    """Sample at random, because files are often sorted by label."""
    population = list(indices)
    if max_count is None or len(population) <= max_count:
        return population
    return sorted(random.Random(seed).sample(population, max_count))


def _digest_rows(rows: Rows) -> str:
    labels = [label and map_members(compute_label_key, label) for label in rows.labels or ()]
    return f"{len(rows.inputs):,} rows ({digest(json.dumps([rows.inputs, labels])).hex()[:12]})"


def _digest_snapshot(snapshot: Snapshot) -> str:
    return f"{zlib.crc32(b''.join(array.tobytes() for array in snapshot.values())):08x}"
