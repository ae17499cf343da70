"""Report and limit a local model's calls that do not return."""

import contextvars
import logging
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait

from wordflip.errors import ModelError
from wordflip.text import Input

WARNING_DELAY_SECONDS = 60


def call_with_timeout[T](
    predict: Callable[[Sequence[Input]], T], timeout: float | None, inputs: Sequence[Input]
) -> T:
    """Without a `timeout`, `predict` stays on the calling thread, and a slow call is logged."""
    if timeout is None:
        timer = threading.Timer(WARNING_DELAY_SECONDS, _log_slow_call, [threading.get_ident()])
        timer.daemon = True
        timer.start()
        try:
            return predict(inputs)
        finally:
            timer.cancel()

    future: Future[T] = Future()

    def run_call() -> None:
        try:
            future.set_result(predict(inputs))
        except BaseException as error:
            future.set_exception(error)

    # An executor would join the blocked thread when the interpreter exits.
    thread = threading.Thread(target=run_call, daemon=True, context=contextvars.copy_context())
    thread.start()
    if not wait([future], timeout).done:
        raise ModelError(
            f"The model did not return within --timeout {timeout:g} s for {len(inputs)} texts"
            f"{_describe_location(thread.ident or 0)}. Fix the hang, raise --timeout or lower "
            "--batch-size."
        )
    return future.result()


def _log_slow_call(thread_id: int) -> None:
    logging.getLogger("wordflip").warning(
        "The model has not returned for %g s%s. If it hangs, press Ctrl-C; --timeout sets a limit.",
        WARNING_DELAY_SECONDS,
        _describe_location(thread_id),
    )


def _describe_location(thread_id: int) -> str:
    frame = sys._current_frames().get(thread_id)
    return f", and is at {frame.f_code.co_filename}:{frame.f_lineno}" if frame else ""
