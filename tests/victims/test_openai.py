from contextlib import closing

import pytest
from victims.services import KEY, Job, Status, predict_label, run_server

from wordflip import InputError, ModelError
from wordflip.settings import ModelSettings
from wordflip.settings.model import RemoteSettings
from wordflip.victims import Failed, load_victim
from wordflip.victims.remote.address import Address

LABELS = ["positive", "negative"]


def completion(content, finish="stop", **message):
    return {
        "choices": [{"message": {"content": content, **message}, "finish_reason": finish}],
        "usage": {"prompt_tokens": 20, "completion_tokens": 2},
    }


def chat(request):
    text = request.body["messages"][-1]["content"]
    return completion(
        "I can't help with that." if "dire" in text else f"**{predict_label(text).title()}**"
    )


def victim(server, model="openai:small", **options):
    settings = ModelSettings.parse({"base_url": f"{server.url}/v1/", **options})
    return closing(load_victim(model, settings, LABELS))


def test_a_run_counts_tokens_and_no_refusal_is_a_flip(tmp_path):
    with run_server(chat) as server:
        run = Job(tmp_path).run("openai:small", base_url=server.url, classes="negative,positive")
    assert {flip.edits[0].after for flip in run.flips} == {"fine"}
    assert (run.summary.flipped, run.summary.abstentions) == (6, 6)
    calls = len(server.requests)
    tokens = {"prompt_tokens": 20 * calls, "completion_tokens": 2 * calls}
    assert run.summary.usage == {"requests": calls, "retries": 0, **tokens}


def test_the_request():
    body = {"temperature": None, "max_completion_tokens": 500}
    with run_server(chat) as server:
        with victim(server, prompt="{labels}? {text}", system="Be brief.", max_tokens=5) as model:
            assert model.labels(["great {labels}"]) == ["positive"]
            assert model.estimate_tokens("好" * 100) > 305
        with victim(server, body=body) as model:
            model.labels(["x"])
    first, second = server.requests
    assert first.path == "/v1/chat/completions"
    assert first.body == {
        "model": "small",
        "temperature": 0,
        "max_tokens": 5,
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "negative or positive? great {labels}"},
        ],
    }
    assert second.body.keys() == {"model", "messages", "max_completion_tokens"}


@pytest.mark.parametrize(
    ("response_body", "label"),
    [
        (completion(None, refusal="No."), None),
        (completion("positive", "content_filter"), None),
        (Status(400, {"error": {"code": "content_filter"}}), None),
        (completion([{"type": "text", "text": "positive"}]), "positive"),
        (completion("", "length"), None),
        (completion("positive", "length"), None),
        ({"choices": [{"finish_reason": "stop"}]}, None),
        (Status(403, {"error": {"metadata": {"flagged_input": "x"}}}), None),
        (completion("negative", reasoning_content="positive"), "negative"),
        ({"choices": []}, Failed),
    ],
)
def test_unusual_responses(response_body, label):
    with run_server(lambda _: response_body) as server, victim(server) as model:
        [got] = model.labels(["x"])
    assert isinstance(got, Failed) if label is Failed else got == label


def test_exhausted_quota_aborts_immediately():
    spent = Status(429, {"error": {"code": "insufficient_quota"}})
    with (
        run_server(lambda _: spent) as server,
        victim(server) as model,
        pytest.raises(ModelError, match="credit"),
    ):
        model.labels(["x"])
    assert len(server.requests) == 1


def test_openai_s_key_goes_elsewhere_only_when_named(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with run_server(chat) as server:
        for options in ({}, {"key_env": "OPENAI_API_KEY"}):
            with victim(server, **options) as model:
                model.labels(["x"])
    assert [r.headers.get("authorization") for r in server.requests] == [None, f"Bearer {KEY}"]


@pytest.mark.parametrize(
    ("url", "sent"),
    [
        ("https://home.invalid/v1", True),
        ("http://home.invalid/v1", False),
        ("https://nothome.invalid/v1", False),
        ("https://home.invalid.other.invalid/v1", False),
        ("https://home.invalid@other.invalid/v1", False),
    ],
)
def test_default_key_is_only_for_its_own_domain(monkeypatch, url, sent):
    monkeypatch.setenv("USUAL", KEY)
    address = Address(url, RemoteSettings(), {"home.invalid": "USUAL"})  # It opens no connection.
    assert ("authorization" in address.headers) == sent


def test_identity_depends_on_fingerprint_fields():
    def identity(*model, **options):
        with victim(server, *model, **options) as loaded:
            return loaded.identity

    changes = {"prompt": "{text}", "system": "x", "classes": "a,b", "body": {"seed": 1}}
    with run_server(chat) as server:
        assert identity() == identity(rate=2, concurrency=1, workers=3)
        others = [identity(**{name: value}) for name, value in changes.items()]
        assert len({identity(), identity("openai:large"), *others}) == 6


@pytest.mark.parametrize("body", ["[]", '{"stream": true}', '{"max_tokens": null}'])
def test_invalid_body_is_rejected(body):
    with run_server(chat) as server, pytest.raises(InputError):
        victim(server, body=body)


def test_unparsable_completions_stop_the_run_with_one_quoted(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    options = {"classes": "negative,positive", "key_env": "MY_KEY"}
    with (
        run_server(lambda _: completion(f"Lovely weather, {KEY}")) as server,
        pytest.raises(ModelError, match=r"Lovely weather.*--prompt") as raised,
    ):
        Job(tmp_path).run("openai:small", base_url=server.url, **options)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    "failure",
    [
        completion("negative", "error"),
        completion("negative", "insufficient_system_resource"),
        {"error": {"code": 502, "message": "upstream"}},
        {"error": "overloaded"},
    ],
)
def test_failure_inside_a_200_is_retried(failure):
    with run_server(lambda r: chat(r) if r.number else failure) as server, victim(server) as model:
        assert model.labels(["great"]) == ["positive"]


def test_frequent_truncation_stops_the_run_and_names_max_tokens():
    with (
        run_server(lambda _: completion("positive, but", "length")) as server,
        victim(server) as model,
    ):
        assert model.labels(["x"]) == [None] and model.get_usage()["truncated_completions"] == 1
        with pytest.raises(ModelError, match="Raise --max-tokens"):
            model.labels(["x"] * 30)


def test_unsupported_parameters_are_dropped_or_renamed():
    def reject_parameters(request):
        if "max_tokens" in request.body:
            return Status(400, {"error": {"message": "Unsupported parameter: 'max_tokens'"}})
        if "temperature" in request.body:
            return Status(400, {"error": {"message": "'temperature' does not support 0"}})
        return chat(request)

    with run_server(reject_parameters) as server, victim(server, max_tokens=9) as model:
        assert model.labels(["great"] * 6) == ["positive"] * 6
    assert server.requests[-1].body["max_completion_tokens"] == 9


def test_answer_path_selects_a_field_of_the_completion():
    response_body = completion('{"first": "negative", "result": {"final": "Positive"}}')
    with (
        run_server(lambda _: response_body) as server,
        victim(server, answer="result.final") as model,
    ):
        assert model.labels(["x"]) == ["positive"]


@pytest.mark.parametrize(("content", "expected"), [("Positive", "positive"), ("The", None)])
def test_limit_of_one_token_accepts_a_bare_label(content, expected):
    with (
        run_server(lambda _: completion(content, "length")) as server,
        victim(server, max_tokens=1) as model,
    ):
        assert model.labels(["x"]) == [expected]
