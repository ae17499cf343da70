"""Limits BLAS threads, which make a search's small matrix products several times slower."""

from contextlib import AbstractContextManager

from threadpoolctl import ThreadpoolController


class BlasThreadLimiter:
    def __init__(self) -> None:
        self._pools = ThreadpoolController().select(user_api="blas")
        self._original_limit = max((pool["num_threads"] for pool in self._pools.info()), default=1)

    def limit_to_one_thread(self) -> AbstractContextManager[object]:
        return self._set_limit(1)

    def restore_thread_limit(self) -> AbstractContextManager[object]:
        """Restore the original limit for the victim and the neural checks, which need threads."""
        return self._set_limit(self._original_limit)

    def _set_limit(self, thread_count: int) -> AbstractContextManager[object]:
        limit: AbstractContextManager[object] = self._pools.limit(limits=thread_count)
        return limit
