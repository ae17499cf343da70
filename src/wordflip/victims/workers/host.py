"""The worker-side host of one model replica, and the worker protocols."""

import pickle
from collections import Counter
from collections.abc import Sequence
from typing import Any, Protocol

from wordflip.errors import InputError, ModelError, WordflipError, describe_error
from wordflip.text import Input
from wordflip.victims.base import Prediction, Victim

SHARED_ATTRIBUTES = (
    "identity",
    *(
        name
        for name, value in vars(Victim).items()
        if not (name.startswith("_") or callable(value) or name == "concurrency")
    ),
)
"""The attributes that a pool copies from its replicas."""


class WorkerDiedError(Exception):
    """A worker died, or could not be started."""


class Worker(Protocol):
    """The driver's handle on a Host."""

    def call(self, method: str, *arguments: object) -> Any:
        """Return the result of `Host.call`, or raise WorkerDiedError."""

    def kill(self) -> None:
        """Terminate the worker and any pending call."""


class WorkerBackend(Protocol):
    size: int

    def start(self) -> Worker:
        """Start a worker without blocking."""

    def close(self) -> None: ...


class Host:
    _victim: Victim

    def call(self, method: str, *arguments: object) -> Any:
        """Return errors instead of raising them, so that they reach the driver unwrapped."""
        try:
            target = self if method in ("load", "labels") else self._victim
            return getattr(target, method)(*arguments)
        except WordflipError as error:
            return error
        except Exception as error:
            return ModelError(f"The model raised {describe_error(error)}. Try it without workers.")

    def load(self, pickled_factory: bytes) -> dict[str, Any]:
        try:
            build = pickle.loads(pickled_factory)
        except Exception as error:  # unpickling can raise anything
            raise InputError(
                f"A worker cannot rebuild the model ({describe_error(error)}). Install what it "
                "needs "
                "there, or give it as a spec such as py:FILE.py:FUNCTION."
            ) from error
        self._victim = build()
        return {name: getattr(self._victim, name) for name in SHARED_ATTRIBUTES}

    def labels(self, inputs: Sequence[Input]) -> tuple[list[Prediction], Counter[str]]:
        """Return the predictions and the usage delta."""
        before = Counter(self._victim.get_usage())
        return list(self._victim.labels(inputs)), Counter(self._victim.get_usage()) - before


def get_thread_limits(threads: int) -> dict[str, str]:
    """Return environment variables that limit numerical libraries to `threads`."""
    libraries = ("OMP", "MKL", "OPENBLAS", "RAYON")
    return {f"{library}_NUM_THREADS": str(max(1, threads)) for library in libraries}
