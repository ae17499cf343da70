"""The base class of remote victims: retries, and isolation of failing inputs."""

import asyncio
import json
import random
import re
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from wordflip.data.label_sets import Label, collect_members
from wordflip.errors import ModelError
from wordflip.settings import ModelSettings
from wordflip.text import Input
from wordflip.victims.base import Failed, Prediction, Victim
from wordflip.victims.remote.address import Address
from wordflip.victims.remote.rate_limit import parse_retry_after
from wordflip.victims.remote.transport import BROKEN, TIMED_OUT, UNREACHABLE, Response, Transport

MAX_RETRY_AFTER_SECONDS = 300
FAILURE_SCORE_THRESHOLD = 50
"""Run a health check at this score. A rejected text adds 1, and any other failure adds 10."""

DEFAULT_RETRIES = 8
DEFAULT_TIMEOUT_SECONDS = 30
COLD_START_SECONDS = 300
"""By default, the limit for a request, and for retrying a 503, until the first prediction."""

FILTERED = -5
"""An internal status: a content filter blocked the request."""
_CONTENT_FILTER = re.compile(
    r"content[_ -]?(filter|policy|management)|flagged_input|was flagged|data_inspection_failed",
    re.IGNORECASE,
)
_KEY_ADVICE = "Check the key, which --key-env or --header must name, and what it is allowed to do."
_FATAL_ADVICE = {
    401: _KEY_ADVICE,
    402: "Check the account's credit.",
    404: "Check the URL and the model's name. A --base-url usually ends in /v1.",
    405: "The URL must accept POST.",
    407: "Check the proxy's credentials.",
    410: "Check the URL and the model's name.",
}


class ResponseParseError(Exception):
    """A response contains no labels."""


class RemoteVictim(Victim):
    batch_size = 1
    failure_advice = ""

    def __init__(self, address: Address, settings: ModelSettings) -> None:
        self.concurrency = settings.concurrency
        self._address, self._settings = address, settings
        self._transport = Transport(address, settings)
        # Only the event loop's thread changes these.
        self._batch_count = self._success_count = self._failure_score = 0
        self._probe_inputs: Sequence[Input] = ()
        self._fatal_error: str | None = None

    @abstractmethod
    def build_request(self, inputs: Sequence[Input]) -> Any:
        """Return the JSON body for at most `batch_size` inputs."""

    @abstractmethod
    def parse_labels(self, payload: Any, text_count: int) -> Sequence[Label | None]:
        """Return the labels in a JSON response, or raise ResponseParseError."""

    def normalize_status(self, response: Response) -> Response:
        """Return `response` with the status that its body implies."""
        if response.status // 100 == 2 and '"error"' in response.text:
            response = response._replace(status=_get_error_status(response))
        if response.status in (400, 403, 451) and _CONTENT_FILTER.search(response.text):
            return response._replace(status=FILTERED)
        return response

    def adapt_request(self, rejection: str) -> None:
        """Change later requests if the body of a 400 or 422 names an unsupported parameter."""

    def labels(self, inputs: Sequence[Input]) -> list[Prediction]:
        return self._transport.run(self._query_batches(inputs, self.batch_size, is_new=True))

    def get_usage(self) -> Mapping[str, int]:
        requests = self._transport.requests
        return {"requests": requests, "retries": max(0, requests - self._batch_count)}

    def close(self) -> None:
        self._transport.close()

    async def _query_batches(
        self, inputs: Sequence[Input], size: int, is_new: bool
    ) -> list[Prediction]:
        batches = [inputs[start : start + size] for start in range(0, len(inputs), size)]
        self._batch_count += len(batches) * is_new
        if len(batches) == 1:
            return await self._query_batch(inputs)
        results = await asyncio.gather(*map(self._query_batch, batches))
        return [prediction for result in results for prediction in result]

    async def _query_batch(self, inputs: Sequence[Input]) -> list[Prediction]:
        response, outcome = await self._send_with_retries(inputs)
        if not isinstance(outcome, Failed):
            return list(outcome)
        if response.status == UNREACHABLE:
            raise self._abort(f"cannot be reached ({outcome.reason}). Check the URL and server.")
        if response.status == 403 and not await self._repeat_known_query():
            raise self._abort(f"answered HTTP 403. {_KEY_ADVICE}")
        # Bisect the batch to isolate the failing text.
        if len(inputs) > 1 and response.status != 429:
            return await self._query_batches(inputs, (len(inputs) + 1) // 2, is_new=False)
        if response.status in (403, FILTERED):
            return [None]
        rejected = response.status // 100 == 4 and not _is_retryable(response.status)
        self._failure_score += 1 if rejected else 10
        if self._failure_score >= FAILURE_SCORE_THRESHOLD:
            self._failure_score = 0
            if not await self._repeat_known_query():
                raise self._abort(f"fails on every text ({outcome.reason}).{self.failure_advice}")
        return [outcome] * len(inputs)

    async def _repeat_known_query(self) -> bool:
        """Return whether the service still classifies a text that it classified before."""
        known = self._probe_inputs[:1]
        return bool(known) and not isinstance((await self._send_with_retries(known))[1], Failed)

    async def _send_with_retries(
        self, inputs: Sequence[Input]
    ) -> tuple[Response, Sequence[Label | None] | Failed]:
        retries, start_time = self._settings.retries, time.monotonic()
        max_retries = DEFAULT_RETRIES if retries is None else retries
        retry_cost, prior_successes = 0.0, self._success_count
        while True:
            if self._fatal_error:
                raise ModelError(self._fatal_error)
            body = self.build_request(inputs)
            default_timeout = DEFAULT_TIMEOUT_SECONDS if self._success_count else COLD_START_SECONDS
            timeout = self._settings.timeout or default_timeout
            response = await self._transport.post(json.dumps(body).encode(), timeout)
            response = self.normalize_status(response)
            status, outcome = response.status, self._parse_response(response, len(inputs))
            if not isinstance(outcome, Failed):
                self._success_count += 1
                self._failure_score, self._probe_inputs = 0, inputs
            if status in (400, 422):
                self.adapt_request(response.text)
                if self.build_request(inputs) != body:
                    continue
            if not _is_retryable(status):
                return response, outcome
            self._apply_retry_after(parse_retry_after(response.headers))
            if status == 429 and self._success_count > prior_successes:
                retry_cost += 0.1  # Other requests succeed, so this is only contention.
            elif status == TIMED_OUT or (len(inputs) > 1 and status not in (429, UNREACHABLE)):
                retry_cost += max(1, max_retries / 2)  # Slow to fail, or about to be bisected.
            else:
                retry_cost += 1
            if retry_cost > max_retries:
                if retries is not None or status != 503 or prior_successes:
                    return response, outcome
                if time.monotonic() - start_time > COLD_START_SECONDS:
                    raise self._abort(f"still answers HTTP 503 after {COLD_START_SECONDS} s.")
            prior_successes = self._success_count
            await asyncio.sleep(_compute_backoff(response, min(retry_cost, DEFAULT_RETRIES)))

    def _apply_retry_after(self, pause: float) -> None:
        if pause > MAX_RETRY_AFTER_SECONDS:
            raise self._abort(f"asks for a pause of {pause:,.0f} s. Wait, and lower --rate.")
        self._transport.pause(pause)

    def _parse_response(
        self, response: Response, text_count: int
    ) -> Sequence[Label | None] | Failed:
        status = response.status
        if status < 0:
            return Failed(self._format_excerpt(response.text))
        if status // 100 == 2:
            return self._parse_body(response.text, text_count)
        if status // 100 == 3:
            # Following it could leak the keys and the texts to another host.
            location = self._format_excerpt(response.headers.get("location", "").partition("?")[0])
            raise self._abort(f"redirects to {location}. If you trust that URL, use it instead.")
        # A server that rejects a key may echo it in any form.
        excerpt = "" if status in (401, 403, 407) else self._format_excerpt(response.text)
        reason = f"HTTP {status}: {excerpt}" if excerpt else f"HTTP {status}"
        if status in _FATAL_ADVICE:
            raise self._abort(f"answered {reason}. {_FATAL_ADVICE[status]}")
        return Failed(reason)

    def _parse_body(self, text: str, text_count: int) -> Sequence[Label | None] | Failed:
        try:
            labels = self.parse_labels(json.loads(text), text_count)
        except ResponseParseError as error:
            return Failed(f"{error}; the response was {self._format_excerpt(text)}")
        except ValueError, RecursionError:
            return Failed(f"the response is not JSON: {self._format_excerpt(text)}")
        if any(map(self._address.secrets.contains_key, collect_members(labels))):
            return Failed("the label quotes a key, so check --answer")
        return labels

    def _format_excerpt(self, text: str) -> str:
        return " ".join(self._address.secrets.redact(text[:2000]).split())[:200]

    def _abort(self, message: str) -> ModelError:
        self._fatal_error = self._fatal_error or f"{self._address.redacted_url} {message}"
        return ModelError(self._fatal_error)


def _get_error_status(response: Response) -> int:
    """Return the status of the error in a successful response's body, if it has one."""
    try:
        body = json.loads(response.text)
    except ValueError, RecursionError:
        return response.status
    match body:
        case {"error": {"code": int(code)}} if 400 <= code < 600:
            return code
        case {"error": str() | dict() as error} if error:
            return 502
    return response.status


def _is_retryable(status: int) -> bool:
    return status in (UNREACHABLE, TIMED_OUT, BROKEN, 408, 425, 429) or status >= 500


def _compute_backoff(response: Response, retry_cost: float) -> float:
    # Quotas are often per minute, so a 429 without Retry-After backs off longer.
    is_quota = response.status == 429 and not (
        "retry-after" in response.headers or "retry-after-ms" in response.headers
    )
    return float(min(4, 0.025 * 2**retry_cost)) * (8 if is_quota else 1) * random.uniform(0.5, 1)
