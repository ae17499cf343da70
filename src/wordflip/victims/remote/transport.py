"""Single HTTP requests on a private event loop, from which any can be cancelled at once."""

import asyncio
import logging
import threading
from collections.abc import Coroutine
from concurrent.futures import CancelledError
from contextlib import aclosing
from typing import Any, NamedTuple

import httpx2

from wordflip.errors import InputError, ModelError, describe_error
from wordflip.settings import ModelSettings
from wordflip.victims.remote.address import Address
from wordflip.victims.remote.rate_limit import RateLimiter

MAX_RESPONSE_BYTES = 16 << 20
UNREACHABLE, TIMED_OUT, BROKEN, TOO_LONG = -1, -2, -3, -4
"""Internal statuses for a request without a complete response."""

_LOGGERS = ("httpx2", "httpcore2.http11")
"""They log URLs and the server's headers."""


class Response(NamedTuple):
    status: int
    text: str
    headers: httpx2.Headers = httpx2.Headers()


class Transport:
    def __init__(self, address: Address, settings: ModelSettings) -> None:
        self._address = address
        self._rate_limiter = RateLimiter(settings.rate)
        # Connection latency varies, so requests are throttled again when they are sent.
        self._send_limiter = RateLimiter(settings.rate)
        self._hooks = {"trace": self._throttle_send} if settings.rate else {}
        # One client per slot: one shared pool scans all its connections at every request.
        try:
            tls = httpx2.create_ssl_context()
            self._clients = [
                httpx2.AsyncClient(verify=tls, timeout=None) for _ in range(settings.concurrency)
            ]
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
            raise InputError(
                f"Cannot set up HTTP ({type(error).__name__}). Check SSL_CERT_FILE and the proxy "
                "variables."
            ) from None
        self._idle_clients = self._clients.copy()
        self._slots = asyncio.Semaphore(settings.concurrency)
        self.requests = 0
        self._closed, self._close_lock = False, threading.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        for name in _LOGGERS:
            logging.getLogger(name).addFilter(self._redact_record)

    def run[T](self, coroutine: Coroutine[Any, Any, T]) -> T:
        """Wait for a coroutine, from any thread."""
        with self._close_lock:
            if self._closed:
                coroutine.close()
                raise ModelError("The connection to the model was closed.")
            future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            return future.result()
        except CancelledError:
            raise ModelError("The connection to the model was closed.") from None

    def pause(self, seconds: float) -> None:
        self._rate_limiter.pause(seconds)

    async def post(self, content: bytes, timeout: float) -> Response:
        """A failure is returned, not raised: the library's exceptions carry the URL and headers."""
        async with self._slots:
            await self._rate_limiter.acquire()
            client = self._idle_clients.pop()
            self.requests += 1
            try:
                async with asyncio.timeout(timeout):
                    return await self._send_request(client, content)
            except TimeoutError:
                return Response(TIMED_OUT, f"no response within {timeout:g} s")
            except (httpx2.ConnectError, httpx2.ProxyError) as error:
                return Response(UNREACHABLE, describe_error(error))
            except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
                return Response(BROKEN, describe_error(error))
            finally:
                self._idle_clients.append(client)

    async def _send_request(self, client: httpx2.AsyncClient, content: bytes) -> Response:
        url, headers = self._address.url, self._address.headers
        request = httpx2.Request(
            "POST", url, headers=headers, content=content, extensions=self._hooks
        )
        body = bytearray()
        async with aclosing(await client.send(request, stream=True)) as response:
            async for chunk in response.aiter_bytes():
                if len(body) <= MAX_RESPONSE_BYTES:
                    body += chunk
                else:
                    return Response(TOO_LONG, f"the response is over {MAX_RESPONSE_BYTES >> 20} MB")
        return Response(response.status_code, body.decode("utf-8-sig", "replace"), response.headers)

    async def _throttle_send(self, event: str, _: object) -> None:
        if event.endswith("send_request_headers.started"):
            await self._send_limiter.acquire()

    def _redact_record(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self._address.secrets.redact(record.getMessage()), ()
        return True

    def close(self) -> None:
        with self._close_lock:
            if self._closed:
                return
            self._closed = True
        asyncio.run_coroutine_threadsafe(self._cancel_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._rate_limiter.close()
        self._send_limiter.close()
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(self._redact_record)

    async def _cancel_all(self) -> None:
        # A cancellation during connection setup can be suppressed.
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=0.1)
        for client in self._clients:
            await client.aclose()
