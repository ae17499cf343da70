"""Load and execute an attack."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Unpack

from wordflip.cache import resolve_cache_directory
from wordflip.constraints.encoder import Encoder
from wordflip.constraints.perplexity import LanguageModel
from wordflip.constraints.words import WordEmbeddings
from wordflip.data import Rows, load_rows
from wordflip.engine.job import Job, select_rows
from wordflip.engine.progress import ProgressCallback
from wordflip.engine.runner import Runner
from wordflip.errors import InputError, ModelError, WordflipError
from wordflip.files import resolve_path
from wordflip.gate import open_gate
from wordflip.methods import load_method
from wordflip.methods.base import Learner, Method, Snapshot
from wordflip.reports import check_report, write_report
from wordflip.runs.run import Run
from wordflip.runs.store import load_last_snapshot, open_store
from wordflip.settings import Settings
from wordflip.settings.keywords import GateKeywords, Keywords
from wordflip.settings.paths import resolve_input, resolve_spec
from wordflip.transformations.loading import load_editor
from wordflip.victims import load_victim

type Labels = Iterable[object] | None


class AttackKeywords(Keywords, GateKeywords): ...


def attack(
    texts: object,
    model: object,
    labels: Labels = None,
    *,
    out: str | Path | None = None,
    progress: ProgressCallback | None = None,
    **settings: Unpack[AttackKeywords],
) -> Run:
    """Search for small edits that flip the model's label on each text, and their causes.

    `texts` is a list of texts or pairs, a data frame or a file's path. `model` is a function
    from texts to labels, a fitted pipeline, a transformers model, or a spec such as "hf:NAME".
    `settings` are the fields of `wordflip.Settings`. With `out`, the run is saved to that
    directory incrementally, and the same call resumes it. With `fail_above` or `min_accuracy`, a
    run that does not pass raises `GateError`.
    """
    directory = None if out is None else resolve_path(out)
    with (
        open_gate(settings, [texts, model], directory) as gate,
        prepare_job(texts, model, labels, Settings.parse(gate.command_settings)) as job,
    ):
        gate.check_limit_names(job.editor.kinds, job.settings.fallback)
        gate.check_preconditions(job.rows.labels is not None, directory)
        return gate.enforce(execute_job(job, directory, progress))


@contextmanager
def prepare_job(texts: object, model: object, labels: Labels, settings: Settings) -> Iterator[Job]:
    """Load a job's components, fastest first, so that invalid input fails early."""
    resolve_cache_directory()
    # A Ray node resolves a relative model path against its own working directory.
    texts, model = resolve_input(texts), model if settings.ray else resolve_spec(model)
    method = load_method(settings.method, settings.option)
    rows = load_rows(
        texts,
        labels,
        id_column=settings.id,
        group_columns=settings.group_by,
        **settings.get_reader_options(),
    )
    train = None if settings.train is None else _load_train(settings, rows)
    snapshot = _load_snapshot(settings, method)
    editor = load_editor(settings, rows.inputs, settings.device)
    encoder = Encoder(editor.language.encoder, settings.device)
    language_model = (
        LanguageModel(settings.perplexity, settings.device) if settings.perplexity else None
    )
    victim = load_victim(model, settings, rows.labels or ())
    with ExitStack() as stack:
        if victim is not model:
            stack.callback(victim.close)
        assistants = None
        if settings.has_assistant_options:
            from wordflip.engine.assistants import open_assistants

            assistants = stack.enter_context(open_assistants(settings, editor, encoder))
        yield Job(
            settings=settings,
            rows=rows,
            selected_rows=select_rows(rows, victim, settings),
            train=train,
            start=snapshot,
            victim=victim,
            method=method,
            editor=editor,
            encoder=encoder,
            embeddings=WordEmbeddings(encoder),
            language_model=language_model,
            assistants=assistants,
        )


def execute_job(job: Job, out: str | Path | None, progress: ProgressCallback | None) -> Run:
    with open_store(None if out is None else Path(out)) as store:
        if store.directory:
            check_report(store.directory)
        runner = Runner(job, store, progress)
        try:
            runner.run()
        except ModelError, KeyboardInterrupt:
            with suppress(WordflipError):
                if runner.has_partial_results:
                    _save_run(runner.create_run())
            raise
        return _save_run(runner.create_run())


def _save_run(run: Run) -> Run:
    if run.folder is not None:
        run.save(run.folder)
        write_report(run)
    return run


def _load_train(settings: Settings, rows: Rows) -> Rows:
    try:
        train = load_rows(settings.train, **settings.get_reader_options())
    except InputError as error:
        raise InputError(f"In --train: {error}") from error
    if isinstance(train.inputs[0], str) != isinstance(rows.inputs[0], str):
        raise InputError("--train and the data must both contain single texts, or both pairs.")
    return train


def _load_snapshot(settings: Settings, method: Method | Learner) -> Snapshot | None:
    if settings.start_from is None:
        return None
    if not isinstance(method, Learner) or not method.transfers:
        raise InputError(f"{method.name} cannot start from an earlier run. Use --method bayes.")
    return load_last_snapshot(settings.start_from, method.name)
