"""Workers on this machine.

loky starts them without importing the user's main script, so it needs no guard. Its executor is
not used, because that restarts a worker whose memory grows, as a model's does.
"""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from typing import Any

from joblib import cpu_count
from joblib.externals.loky.backend import get_context

from wordflip.victims.workers.host import Host, WorkerDiedError, get_thread_limits


class ProcessBackend:
    def __init__(self, size: int) -> None:
        self.size = size
        limit = os.environ.get("OMP_NUM_THREADS", "")
        self._env = get_thread_limits((int(limit) if limit.isdecimal() else cpu_count()) // size)

    def start(self) -> ProcessWorker:
        return ProcessWorker(self._env)

    def close(self) -> None: ...


class ProcessWorker:
    def __init__(self, environment: dict[str, str]) -> None:
        context = get_context("loky")
        self._connection, connection = context.Pipe()
        sentinel, self._sentinel = context.Pipe(duplex=False)
        self._process = context.Process(
            target=_serve, args=(connection, sentinel), env=environment, daemon=True
        )
        with connection, sentinel:
            self._process.start()

    def call(self, method: str, *arguments: object) -> Any:
        try:
            self._connection.send((method, *arguments))
            return self._connection.recv()
        except EOFError, OSError:
            raise WorkerDiedError("its process ended") from None

    def kill(self) -> None:
        if self._process.is_alive():
            os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()


def _serve(connection: Any, sentinel: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The driver handles Ctrl-C.
    multiprocessing.current_process().daemon = False  # The model may start processes of its own.
    threading.Thread(target=_exit_with_driver, args=(sentinel,), daemon=True).start()
    host = Host()
    with suppress(EOFError, OSError):
        while True:
            connection.send(host.call(*connection.recv()))


def _exit_with_driver(sentinel: Any) -> None:
    """Block on `sentinel`, which carries no data and closes when the driver exits."""
    with suppress(EOFError, OSError):
        sentinel.recv()
    os._exit(1)
