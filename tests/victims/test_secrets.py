"""Keys reach the service intact, and nothing else."""

import html
import json
import logging
import random
import string
from contextlib import closing
from urllib.parse import parse_qs, quote, quote_plus, unquote, urlsplit

import pytest
from victims.services import KEY, Job, Status, classify, run_server

from wordflip import ModelError
from wordflip.settings import ModelSettings
from wordflip.victims import load_victim

ENCODERS = [
    str,
    quote_plus,
    html.escape,
    lambda key: quote(quote(key, safe=""), safe=""),
    lambda key: json.dumps(key)[1:-1].replace("/", "\\/"),
    lambda key: json.dumps(json.dumps(key))[3:-3],
    lambda key: "".join(f"\\u{ord(character):04x}" for character in key),
]


def send_text(model, text, **options):
    with closing(load_victim(model, ModelSettings.parse(options), ["a", "b"])) as victim:
        victim.labels([text])


def test_variable_is_encoded_for_each_part_of_the_request(monkeypatch):
    key = 'a+b#c&d=%41?"\\{text}'
    monkeypatch.setenv("K", key)
    body = {"text": "${text}", "auth": ["Key ${K}"]}
    with run_server() as server:
        send_text(server.url + "/${K}/x?key=${K}&n=1", "${K}", body=body)
        send_text("openai:m", "x", base_url=server.url + "/${K}?key=${K}", body={"user": "${K}"})
    for request in server.requests:
        url = urlsplit(request.path)
        assert parse_qs(url.query)["key"] == [key] == [unquote(url.path.split("/")[1])]
    assert server.requests[0].body == {"text": "$${K}", "auth": [f"Key {key}"]}
    assert server.requests[1].body["user"] == key


@pytest.mark.parametrize("seed", range(15))
def test_no_encoding_of_a_key_reaches_a_file_or_message(tmp_path, monkeypatch, caplog, seed):
    rng = random.Random(seed)
    pairs = [rng.choice(string.ascii_letters) + rng.choice("+/=#&\"\\%<'?x7") for _ in range(10)]
    key = "".join(pairs)
    monkeypatch.setenv("K", key)
    caplog.set_level(logging.DEBUG)
    suffix, options = [
        ("/?k=${K}", {}),
        ("/${K}/predict", {}),
        ("", {"header": "X-Key=K"}),
        ("", {"body": {"text": "{text}", "user": "${K}"}}),
        ("", {"body": {"text": "{text}", "api_key": key}}),
    ][seed % 5]
    encodings = [encode(key) for encode in ENCODERS]

    def echo_key(request):
        if "fine" not in request.body["text"]:
            return classify(request)
        echoed = encodings[request.number % len(encodings)]
        return [Status(400, f"bad {echoed}"), {"label": echoed}, {"label": [echoed, "b"]}][seed % 3]

    with run_server(echo_key) as server:
        try:
            run = Job(tmp_path).run(server.url + suffix, out=tmp_path / "out", **options)
            assert run.summary.errors
            output = repr(run.summary)
        except ModelError as error:
            output = str(error)
    files = [file.read_bytes().decode("latin-1") for file in (tmp_path / "out").iterdir()]
    output = "".join([output, caplog.text, *files])
    assert not [e for e in encodings for encode in ENCODERS if encode(e) in output]


def test_literal_key_under_any_body_field_is_redacted():
    settings = ModelSettings(body={"text": "{text}", "account": KEY})
    with (
        run_server(lambda request: Status(400, request.body)) as server,
        closing(load_victim(server.url, settings)) as victim,
    ):
        [failure] = victim.labels(["x"])
    assert "account" in failure.reason and KEY not in failure.reason + victim.identity
