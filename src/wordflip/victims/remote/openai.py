"""A prompted model behind an OpenAI-compatible chat server."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from wordflip.data.label_sets import Label
from wordflip.errors import InputError
from wordflip.settings import ModelSettings
from wordflip.text import Input
from wordflip.victims.base import hash_config
from wordflip.victims.prompted.prompt import BasePrompt
from wordflip.victims.remote.address import Address
from wordflip.victims.remote.request_body import fill_json, load_json
from wordflip.victims.remote.transport import Response
from wordflip.victims.remote.victim import RemoteVictim, ResponseParseError

OPENAI_HOST = "api.openai.com"
FRAMING_TOKENS = 64
"""Allowance for a server's chat template, such as a default system message."""

_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
_TRANSIENT_FAILURE = re.compile(r'"finish_reason"\s*:\s*"(error|insufficient_system_resource)"')
_UNSUPPORTED = (
    r"(?:unsupported|not? (?:\w+ )?(?:support|allow|permit|accept)|unknown|unrecognized|forbidden"
    r"|deprecated|invalid (?=temperature))"
)


class OpenAIVictim(RemoteVictim):
    failure_advice = " If the server rejects a parameter, change --max-tokens or --body."

    def __init__(self, model: str, prompt: BasePrompt, settings: ModelSettings) -> None:
        base = settings.base_url or f"https://{OPENAI_HOST}/v1"
        address = Address(base, settings, {OPENAI_HOST: "OPENAI_API_KEY"}, "/chat/completions")
        extra = {} if settings.body is None else load_json(settings.body)
        if not isinstance(extra, dict) or extra.keys() & {"messages", "stream"}:
            raise InputError(
                "For openai:, --body is a JSON object of more fields to send, other than messages "
                'and stream: such as {"seed": 0}.'
            )
        address.secrets.add_body(extra)
        # OpenAI's newer models reject max_tokens, and some servers accept only that.
        limit = _LIMIT_FIELDS[address.url.host == OPENAI_HOST or _LIMIT_FIELDS[1] in extra]
        fields = {"model": model, "temperature": 0, limit: prompt.max_tokens} | extra
        self._fields = {name: value for name, value in fields.items() if value is not None}
        if not isinstance(max_tokens := self._fields.get(limit), int):
            raise InputError(f"{limit} bounds the cost, so it must be a number. Use --max-tokens.")
        self.answer_tokens = max_tokens
        self._prompt, self.classes = prompt, prompt.classes
        self.is_multi_label = prompt.is_multi_label
        self._usage = Counter(prompt_tokens=0, completion_tokens=0)
        suffix = hash_config(address.fingerprint_fields, self._fields, prompt.fingerprint_fields)
        self.identity = f"openai:{model} at {address.redacted_url}#{suffix}"
        self._fields = fill_json(self._fields, variables=address.secrets.variables)
        self._adaptable_fields = {"temperature", limit} - extra.keys()
        super().__init__(address, settings)

    def build_request(self, inputs: Sequence[Input]) -> Any:
        return {**self._fields, "messages": self._prompt.build_messages(inputs[0])}

    def normalize_status(self, response: Response) -> Response:
        response = super().normalize_status(response)
        if response.status == 429 and '"insufficient_quota"' in response.text:
            return response._replace(status=402)  # Not retryable.
        if response.status == 200 and _TRANSIENT_FAILURE.search(response.text):
            return response._replace(status=502)
        return response

    def adapt_request(self, rejection: str) -> None:
        """Drop a rejected temperature, or send the token limit under its other name."""
        for name in sorted(self._adaptable_fields):
            nearby = r"[^{}]{0,60}"
            pattern = f"{_UNSUPPORTED}{nearby}{name}|{name}{nearby}{_UNSUPPORTED}"
            if re.search(pattern, rejection, re.IGNORECASE):
                self._adaptable_fields.remove(name)
                value = self._fields.pop(name)
                if name in _LIMIT_FIELDS:
                    self._fields[_LIMIT_FIELDS[name == _LIMIT_FIELDS[0]]] = value

    def parse_labels(self, payload: Any, text_count: int) -> list[Label | None]:
        match payload:
            case {"usage": dict(usage)}:
                self._usage.update({k: n for k in self._usage if type(n := usage.get(k)) is int})
        match payload:
            case {"choices": [dict(choice), *_]}:
                message, finish_reason = choice.get("message"), choice.get("finish_reason")
            case _:
                raise ResponseParseError("this is not a chat completion, so check --base-url")
        if not isinstance(message, dict) or message.get("refusal"):
            return [None]
        if finish_reason == "content_filter":
            return [None]
        is_truncated = finish_reason in ("length", "max_tokens", "model_length")
        return [self._prompt.parse(_extract_text(message.get("content")), is_truncated)]

    def estimate_tokens(self, item: Input) -> int:
        # Upper bound: one token per byte.
        content = "".join(message["content"] for message in self._prompt.build_messages(item))
        return len(content.encode(errors="replace")) + FRAMING_TOKENS + self.answer_tokens

    def get_abstention_advice(self) -> str:
        return self._prompt.get_abstention_advice(self._address.secrets.redact)

    def get_usage(self) -> Mapping[str, int]:
        return {**super().get_usage(), **self._usage, **self._prompt.get_usage()}


def _extract_text(content: Any) -> str:
    match content:
        case str(text) | {"type": "text", "text": str(text)}:
            return text
        case list(parts):
            return "".join(map(_extract_text, parts))
    return ""
