"""A service's URL and headers, and the form of the URL that is safe to show."""

import base64
import os
import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

import httpx2

from wordflip.errors import InputError
from wordflip.settings.model import RemoteSettings
from wordflip.victims.remote.secrets import REDACTED, VARIABLE, Secrets

_KEY_NAME = re.compile(r"key|token|secret|pass|auth|sig|credential|^code$", re.IGNORECASE)
_PLAIN_SEGMENT = re.compile(r"(?:(?:[a-z]{1,15}\d{0,2}|\d{1,2})(?:[-_.:]|$))*")


class Address:
    """`key_envs` maps a provider's domain to its default key variable."""

    def __init__(
        self, spec: str, settings: RemoteSettings, key_envs: Mapping[str, str], path: str = ""
    ) -> None:
        self.secrets = secrets = Secrets()
        self.url = url = _parse_url(VARIABLE.sub(self._expand_variable, spec), path)
        self.headers = self._get_headers(settings, key_envs)
        env_keys = set(secrets.keys)
        query = url.params.multi_items()
        secrets.add_keys(value for name, value in query if _KEY_NAME.search(name))
        if url.userinfo:
            basic = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
            secrets.add_keys([url.password or url.username, basic])

        # An opaque URL segment may be a key or a model's name, so it is hashed and never shown.
        segments = [REDACTED if unquote(part) in env_keys else part for part in url.path.split("/")]
        options = [pair for pair in query if pair[1] not in secrets.keys]
        self.fingerprint_fields = [segments, sorted(options)]
        opaque = {part for part in segments if not _PLAIN_SEGMENT.fullmatch(part)}
        path = "/".join(REDACTED if part in opaque else part for part in segments)
        for key in filter(secrets.contains_key, env_keys):
            path = path.replace(key, REDACTED)
        self.redacted_url = f"{url.scheme}://{url.netloc.decode()}{path}"
        secrets.add_possible_keys(opaque.union(*options))

    def _expand_variable(self, match: re.Match[str]) -> str:
        """Return the variable's value, percent-encoded for its component of the URL."""
        value = self.secrets.read_variable(match[1], "The URL")
        before, after = match.string[: match.start()], match.string[match.end() :]
        if "?" in before:
            return quote(value, safe="" if "=" in re.split("[?&]", before)[-1] else "=&")
        if "/" in before.split("://")[-1]:
            return quote(value, safe="/:")
        is_userinfo = "@" in re.split("[/?]", after)[0]
        return quote(value, safe=":") if is_userinfo else value

    def _get_headers(self, settings: RemoteSettings, key_envs: Mapping[str, str]) -> dict[str, str]:
        headers = {"content-type": "application/json", "user-agent": "wordflip"}
        variable = settings.key_env
        for domain, default in key_envs.items():
            is_provider = self.url.scheme == "https" and f".{self.url.host}".endswith(f".{domain}")
            if is_provider and os.environ.get(default):
                variable = variable or default
        if variable:
            headers["authorization"] = f"Bearer {self.secrets.read_variable(variable, '--key-env')}"
        for name, variable in settings.header.items():
            if not re.fullmatch(r"[\w-]+", name, re.ASCII):
                raise InputError("Write --header as NAME=VARIABLE, such as X-Api-Key=MY_KEY.")
            headers[name.lower()] = self.secrets.read_variable(str(variable), f"--header {name}")
        return headers


def _parse_url(spec: str, path: str) -> httpx2.URL:
    try:
        url = httpx2.URL(spec.strip())
        if path:
            base_path = url.raw_path.decode().partition("?")[0]
            url = url.copy_with(path=base_path.rstrip("/").removesuffix(path) + path)
        if url.scheme in ("http", "https") and url.host and (url.port or 0) < 65536:
            return url
    except httpx2.InvalidURL, ValueError:
        pass  # Its message may quote a key, so it must not be chained to ours.
    raise InputError("The model's URL is not valid. Write it as https://HOST/PATH.")
