"""One benchmark cell is one run. Each is saved on completion, so a grid can resume."""

import gzip
import json
import os
import re
import time
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from benchmarks import datasets, victims
from benchmarks.versions import get_version_suffix
from wordflip.api.attack import execute_job, prepare_job
from wordflip.api.compare import load_named_method
from wordflip.cache import digest, get_or_compute
from wordflip.languages import is_function_word
from wordflip.runs.comparison import Trial
from wordflip.settings import Settings
from wordflip.victims.function import FunctionVictim

RESULTS_DIRECTORY = Path(__file__).with_name("results")
WORK_DIRECTORY = user_cache_path("wordflip-benchmarks") / "runs"


@dataclass(frozen=True)
class Spec:
    victim: str
    data: str
    rows: int
    method: str
    budget: int = 100
    seed: int = 0
    rate: float = 0.1
    split: str = "test"
    words: str = "content"
    """Which words may be edited: "content", or "all" that the table lists."""

    @property
    def file(self):
        return RESULTS_DIRECTORY / "cells" / f"{self.victim}-{self.data}.jsonl"

    @property
    def version(self):
        return get_version_suffix("engine", self.method.partition("+")[0], self.victim, self.data)

    @property
    def directory(self):
        key = repr(self).replace(", words='content'", "") + self.version
        return WORK_DIRECTORY / digest(key).hex()[:16]


@cache
def load_candidate_table(data, words="content"):
    """The papers' rule for English: only content words longer than two letters are edited."""
    if data in datasets.CHINESE:
        return "pinyin,glyph,split"
    with gzip.open(
        datasets.get_lexicon_path("counterfitted_wide"), "rt", encoding="utf-8"
    ) as lines:
        rows = [line.rstrip("\n").split("\t") for line in lines]
    table = {word: rest for word, *rest in rows}
    content = {w: rest for w, rest in table.items() if len(w) > 2 and not is_function_word(w)}
    return content if words == "content" else table


@lru_cache(maxsize=1)
def prepare_cell_job(victim, data, rows, split, words):
    is_transformer = victims.BACKENDS[victim] == "transformer"
    model = FunctionVictim(load_deterministic_predictor(victim, data))
    model.deterministic, model.batch_size = True, 64 if is_transformer else 1024
    texts, labels = datasets.load_split(data, split, rows)
    settings = Settings(
        profile="paper", candidates=load_candidate_table(data, words), similarity=False
    )
    with prepare_job(texts, model, labels, settings) as job:
        return job


def load_deterministic_predictor(victim, data):
    """Memoize a transformer's labels, which in bfloat16 can depend on the batch."""
    predict = victims.load_predictor(victim, data)
    if victims.BACKENDS[victim] != "transformer":
        return predict
    name = f"{victim}:{data}{get_version_suffix(victim, data)}"

    def predict_memoized(inputs):
        items = {repr(item): item for item in inputs}

        def compute(keys):
            return [label.encode() for label in predict([items[key] for key in keys])]

        return [label.decode() for label in get_or_compute(name, list(map(repr, inputs)), compute)]

    return predict_memoized


def run_attack(spec, out=None, **settings):
    """Run a cell's attack. Only the two methods that train a substitute model get --train."""
    job = prepare_cell_job(spec.victim, spec.data, spec.rows, spec.split, spec.words)
    _, method = load_named_method(spec.method)
    changes = {"budget": spec.budget, "seed": spec.seed, "max_edit_rate": spec.rate, **settings}
    train = None
    if method.name in ("wordblitz", "viwhard"):
        texts, labels = datasets.load_split(spec.data, "train")
        train = replace(job.rows, inputs=texts[-1000:], labels=labels[-1000:])
    varied = job.settings.model_copy(update=changes)
    return execute_job(replace(job, method=method, settings=varied, train=train), out, None)


def measure_cell(spec, extras=(), **settings):
    """Run a cell unless it is saved or locked by another process. `extras` extend its record."""
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(f"{spec.directory}.lock", timeout=0):
            if spec not in _load_cells(spec.file):
                _run_and_save(spec, extras, settings)
    except Timeout:
        pass


def _run_and_save(spec, extras, settings):
    job = prepare_cell_job(spec.victim, spec.data, spec.rows, spec.split, spec.words)
    # A transformer's cell takes minutes, so it writes a query log and can resume.
    is_transformer = victims.BACKENDS[spec.victim] == "transformer"
    start = time.process_time()
    result = run_attack(spec, spec.directory if is_transformer else None, **settings)
    cpu = time.process_time() - start
    assert all(row.queries <= spec.budget for row in result.results)
    record = {
        "spec": asdict(spec),
        "version": spec.version,
        "cpu_seconds": round(cpu, 1),
        "seconds": result.summary.seconds,
        **{name: value for extra in extras for name, value in extra(result, job).items()},
        "trial": Trial.from_run(result, spec.method).model_dump(),
    }
    spec.file.parent.mkdir(parents=True, exist_ok=True)
    with spec.file.open("a", encoding="utf-8") as file:
        file.write(json.dumps(record, separators=(",", ":")) + "\n")
    print(f"{spec}: {result.summary.success_rate:.1%} in {cpu:.0f} CPU s", flush=True)


def load_cell(spec):
    """Return the cell saved at the current versions, or None."""
    return _load_cells(spec.file).get(spec)


def load_trial(spec):
    return (found := load_cell(spec)) and Trial.model_validate(found["trial"])


def _load_cells(file):
    return _parse_cells(file, file.stat().st_size) if file.exists() else {}


@lru_cache(maxsize=64)
def _parse_cells(file, _size):
    records = map(json.loads, file.read_text(encoding="utf-8").splitlines())
    by_spec = ((Spec(**record["spec"]), record) for record in records)
    return {spec: record for spec, record in by_spec if record.get("version", "") == spec.version}


def load_records(benchmark):
    """Return the records, by name, that a benchmark saved at the current versions."""
    return {
        name: record
        for key, record in _read_all_versions(benchmark).items()
        if key == _get_record_key(benchmark, name := key.partition("@")[0])
    }


def _get_record_key(benchmark, name):
    return name + get_version_suffix("engine", benchmark, *re.split("[ :-]", name))


def _read_all_versions(benchmark):
    file = RESULTS_DIRECTORY / f"{benchmark}.json"
    return json.loads(file.read_text("utf-8")) if file.exists() else {}


def save_record(benchmark, name, record):
    WORK_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with FileLock(WORK_DIRECTORY / f"{benchmark}.lock"):
        records = _read_all_versions(benchmark) | {_get_record_key(benchmark, name): record}
        content = json.dumps(records, indent=1) + "\n"
        (RESULTS_DIRECTORY / f"{benchmark}.json").write_text(content, "utf-8")
    print(name, json.dumps(record)[:400], flush=True)


@contextmanager
def use_empty_cache():
    with TemporaryDirectory() as directory, patch.dict(os.environ, WORDFLIP_CACHE=directory):
        yield


def compute_overhead_ms(record):
    """Return the search stage's CPU milliseconds per query, excluding the victim."""
    seconds = record["seconds"]
    fraction = (seconds["search"] - seconds["model"]) / seconds["total"]
    return 1000 * fraction * record["cpu_seconds"] / record["trial"]["queries"]
