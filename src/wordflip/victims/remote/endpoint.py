"""A classifier behind a URL that takes and returns JSON."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from wordflip.data.label_sets import Label
from wordflip.errors import InputError
from wordflip.settings import ModelSettings
from wordflip.text import Input
from wordflip.victims.base import hash_config
from wordflip.victims.json_paths import get_at_path
from wordflip.victims.predictions import (
    UNDECLARED,
    OutputFormat,
    PredictionError,
    parse_predictions,
)
from wordflip.victims.remote.address import Address
from wordflip.victims.remote.request_body import REPEAT, Body, load_json
from wordflip.victims.remote.transport import Response
from wordflip.victims.remote.victim import RemoteVictim, ResponseParseError

SERVICES: dict[str | None, tuple[Any, str]] = {
    None: (None, "label"),
    "huggingface": ({"inputs": "{text}"}, "."),
    "mlflow": ({"inputs": ["{text}", REPEAT]}, "predictions"),
}
_HUB_KEYS = dict.fromkeys(("router.huggingface.co", "endpoints.huggingface.cloud"), "HF_TOKEN")
_PAIR_BODY = Body({"premise": "{premise}", "hypothesis": "{hypothesis}"})


class EndpointVictim(RemoteVictim):
    def __init__(
        self, url: str, settings: ModelSettings, output_format: OutputFormat = UNDECLARED
    ) -> None:
        self._output_format, self.is_multi_label = output_format, output_format.is_multi_label
        address = Address(url, settings, _HUB_KEYS if settings.service == "huggingface" else {})
        preset_body, preset_path = SERVICES[settings.service]
        template = preset_body if settings.body is None else load_json(settings.body)
        if settings.field and template is not None:
            raise InputError("--field conflicts with --body or --service. Name the key in --body.")
        self._is_default = template is None and not settings.field
        self._body = Body(
            _map_fields(settings.field or ("text",)) if template is None else template
        )
        address.secrets.add_body(template)
        self._path = settings.answer or preset_path
        if self._body.batched:
            self.batch_size = settings.batch_size or 32
        config_hash = hash_config(address.fingerprint_fields, self._body.template, self._path)
        self.identity = f"{address.redacted_url}#{config_hash}"
        super().__init__(address, settings)

    def build_request(self, inputs: Sequence[Input]) -> Any:
        body = _PAIR_BODY if self._is_default and not isinstance(inputs[0], str) else self._body
        return body.render(inputs, self._address.secrets.variables)

    def normalize_status(self, response: Response) -> Response:
        interpreted = super().normalize_status(response)
        if response.status // 100 == 2 and interpreted.status != response.status:
            # Beside a label, an "error" field may be a status such as "none".
            with suppress(LookupError):
                if get_at_path(json.loads(response.text), self._path) not in (None, "", []):
                    return response if self._path.strip("$.") else interpreted
        return interpreted

    def parse_labels(self, payload: Any, text_count: int) -> list[Label | None]:
        try:
            found = get_at_path(payload, self._path)
            output = found if self._body.batched else [found]
            return parse_predictions(output, text_count, self._output_format)
        except LookupError:
            raise ResponseParseError(f"there is no label at --answer {self._path}") from None
        except PredictionError as error:
            cause = self._address.secrets.redact(str(error)).rstrip(".")
            raise ResponseParseError(
                f"there is no label at --answer {self._path} ({cause})"
            ) from None


def _map_fields(keys: Sequence[str]) -> dict[str, str]:
    if len(keys) > 2:
        raise InputError("Give --field once for a text or twice for a pair, or use --body.")
    values = ("{text}",) if len(keys) == 1 else ("{premise}", "{hypothesis}")
    return dict(zip(keys, values, strict=True))
