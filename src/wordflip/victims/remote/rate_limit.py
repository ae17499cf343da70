"""Apply --rate and the server's Retry-After headers."""

import asyncio
import math
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from pyrate_limiter import Limiter, Rate, StateBucket

JITTER_MARGIN = 1.05
"""The server counts arrivals, which network jitter can cluster."""


class RateLimiter:
    """Space requests evenly, and block them all during a pause."""

    def __init__(self, rate: float | None) -> None:
        self._limiter = None
        if rate:
            # The library's clock counts milliseconds, so a high rate needs a small burst.
            limit = Rate(1000, math.ceil(1e6 * JITTER_MARGIN / rate), burst=math.ceil(rate / 100))
            self._limiter = Limiter(StateBucket([limit]), buffer_ms=0)
        self._resume_time = 0.0
        self._queue = asyncio.Lock()

    async def acquire(self) -> None:
        async with self._queue:
            while True:
                if self._limiter:
                    await self._limiter.try_acquire_async()
                if (delay := self._resume_time - time.monotonic()) <= 0:
                    return
                await asyncio.sleep(delay)

    def pause(self, seconds: float) -> None:
        self._resume_time = max(self._resume_time, time.monotonic() + seconds)

    def close(self) -> None:
        if self._limiter:
            self._limiter.close()


def parse_retry_after(headers: Mapping[str, str]) -> float:
    """Return the seconds in retry-after-ms, or else in Retry-After (RFC 9110, 10.2.3)."""
    milliseconds = _parse_delay(headers.get("retry-after-ms", ""))
    return milliseconds / 1000 or _parse_delay(headers.get("retry-after", ""))


def _parse_delay(header: str) -> float:
    try:
        date = parsedate_tz(header)
        delay = mktime_tz(date) - time.time() if date else float(header)
    except ValueError, OverflowError:
        return 0.0
    return max(0.0, delay) if math.isfinite(delay) else 0.0
