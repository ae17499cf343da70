"""The gate as an assertion."""

from pathlib import Path
from typing import Unpack

from wordflip.api.attack import AttackKeywords, Labels, attack
from wordflip.engine.progress import ProgressCallback
from wordflip.errors import InputError
from wordflip.runs.run import Run
from wordflip.settings.gate import GateSettings


def assert_robust(
    texts: object,
    model: object,
    labels: Labels = None,
    *,
    out: str | Path | None = None,
    progress: ProgressCallback | None = None,
    **settings: Unpack[AttackKeywords],
) -> Run:
    """Run `attack`, and raise an AssertionError if it violates `fail_above` or `min_accuracy`."""
    __tracebackhide__ = True
    limits = GateSettings.extract(settings)
    if not limits.fail_above and limits.min_accuracy is None:
        raise InputError("Give assert_robust a limit, such as fail_above=0.2 or min_accuracy=0.7.")
    return attack(texts, model, labels, out=out, progress=progress, **settings)
