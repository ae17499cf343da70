import logging
import random
import socket
import threading
import time
import traceback
from contextlib import closing
from email.utils import formatdate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from victims.services import DROP, HANG, KEY, Job, Status, classify, predict_label, run_server

from wordflip import InputError, ModelError
from wordflip.settings import ModelSettings
from wordflip.victims import Failed, load_victim
from wordflip.victims.remote.rate_limit import parse_retry_after
from wordflip.victims.remote.request_body import Body

BATCH = {"body": '{"texts": ["{text}", "..."]}', "answer": "labels"}


def victim(url, **options):
    return closing(load_victim(url, ModelSettings.parse(options)))


def query_labels(url, inputs, **options):
    with victim(url, **options) as model:
        return model.labels(inputs)


def identity(url, **options):
    with victim(url, **options) as model:
        return model.identity


def predict_locally(texts):
    return [predict_label(text) for text in texts]


def test_a_service_gives_the_results_of_the_same_function(tmp_path):
    job = Job(tmp_path)
    with run_server() as server:
        run = job.run(server.url, workers=2)
    assert run.results == job.run(predict_locally).results
    assert run.summary.flipped == 6
    assert run.summary.usage == {"requests": len(server.requests), "retries": 0}
    assert run.summary.model_calls == len(server.requests)


@pytest.mark.parametrize(
    ("options", "item", "sent", "response_body"),
    [
        ({"field": "q", "answer": "a.0.b"}, "x", {"q": "x"}, {"a": [{"b": "yes"}]}),
        ({"answer": "$.a[0]"}, "x", {"text": "x"}, {"a": ["yes"]}),
        ({"answer": "scores"}, "x", {"text": "x"}, {"scores": {"no": 0.2, "yes": 0.8}}),
        ({}, ("x", "y"), {"premise": "x", "hypothesis": "y"}, {"label": "yes"}),
        ({"field": ["a", "b"]}, ("x", "y"), {"a": "x", "b": "y"}, {"label": "yes"}),
        (
            {"body": {"docs": [{"t": "Say: {text}"}, "..."], "k": 1}, "answer": "out.*.top"},
            "x",
            {"docs": [{"t": "Say: x"}], "k": 1},
            {"out": [{"top": "yes"}]},
        ),
        (
            {"service": "huggingface"},
            "x",
            {"inputs": "x"},
            [[{"label": "no", "score": 0.1}, {"label": "yes", "score": 0.9}]],
        ),
        ({"service": "mlflow"}, "x", {"inputs": ["x"]}, {"predictions": [{"0": "yes"}]}),
        ({"service": "mlflow"}, "x", {"inputs": ["x"]}, {"predictions": ["yes"]}),
    ],
)
def test_request_and_response_formats(options, item, sent, response_body):
    with run_server(lambda _: response_body) as server:
        assert query_labels(server.url, [item], **options) == ["yes"]
    assert [request.body for request in server.requests] == [sent]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.text() | st.sampled_from(['", "x": "', "{text}", "...", "\\1"]), min_size=1))
def test_text_stays_a_json_value(texts):
    assert Body({"a": ["{text}", "..."], "b": 1}).render(texts) == {"a": texts, "b": 1}


def test_a_null_label_is_an_abstention():
    with run_server(lambda _: {"label": None}) as server:
        assert query_labels(server.url, ["x"]) == [None]


@pytest.mark.parametrize("fault", [Status(400), Status(500), {"labels": []}, "<html>", DROP])
def test_one_bad_text_fails_alone_at_any_batch_size(fault):
    def answer(request):
        texts = request.body["texts"]
        return fault if "poison" in texts else {"labels": predict_locally(texts)}

    texts = ["poison", *(f"great {n}" for n in range(9))]
    with run_server(answer) as server:
        one, *others = (
            query_labels(server.url, texts, batch_size=n, retries=1, **BATCH) for n in (1, 3, 32)
        )
    assert isinstance(one[0], Failed) and one[1:] == ["positive"] * 9
    assert others == [one, one]


def test_failing_calls_do_not_change_the_results(tmp_path):
    rng, job = random.Random(0), Job(tmp_path)
    faults = [Status(503), Status(500), Status(429, "", [("retry-after", "0")]), DROP]
    with run_server(lambda r: rng.choice(faults) if rng.random() < 0.1 else classify(r)) as server:
        run = job.run(server.url)
    assert run.results == job.run(predict_locally).results
    assert run.summary.usage["retries"] == len(server.requests) - run.summary.model_calls > 0


def test_retries_are_bounded():
    with run_server(lambda _: Status(503, "busy")) as server:
        assert query_labels(server.url, ["x"], retries=2) == [Failed("HTTP 503: busy")]
    assert len(server.requests) == 3


def test_retry_after_delays_every_request():
    def answer(request):
        return classify(request) if request.number else Status(429, "", [("retry-after", "0.3")])

    with run_server(answer) as server:
        assert query_labels(server.url, ["a", "b"], concurrency=1, rate=20) == ["negative"] * 2
    assert server.requests[1].time - server.requests[0].time >= 0.3


def test_retry_after_forms():
    headers = (formatdate(time.time() + 100, usegmt=True), "7", "", "soon", "-1", "nan")
    date_delay, *delays = (parse_retry_after({"retry-after": header}) for header in headers)
    assert 50 < date_delay <= 100 and delays == [7, 0, 0, 0, 0]
    assert parse_retry_after({"retry-after-ms": "250", "retry-after": "1"}) == 0.25


def test_the_rate_limit_counts_retries_and_all_threads():
    with run_server(lambda r: classify(r) if r.number % 3 else Status(503)) as server:
        start = time.monotonic()
        query_labels(server.url, ["x"] * 20, rate=100, concurrency=16)
    assert all(request.time - start >= request.number / 100 for request in server.requests)


def test_concurrency_is_reached_and_not_exceeded():
    with run_server(lambda _: HANG) as server, victim(server.url, concurrency=3) as model:
        ended = []

        def call():
            with pytest.raises(ModelError, match="closed"):
                model.labels(["x"] * 10)
            ended.append(True)

        thread = threading.Thread(target=call)
        thread.start()
        while len(server.requests) < 3:
            time.sleep(0.01)
        model.close()
        thread.join()
    assert ended and len(server.requests) == 3


@pytest.mark.parametrize(
    ("response_body", "message", "max_request_count"),
    [
        (Status(404), "Check the URL", 8),
        (Status(429, "", [("retry-after", "86400")]), "pause of 86,400 s", 8),
        (Status(500, "oops"), r"every text \(HTTP 500: oops\)", 30),
        (Status(422, "no such field"), "every text .*no such field", 60),
        ({"class": "a"}, 'no label at --answer label; the response was {"class"', 16),
    ],
)
def test_a_broken_service_stops_the_run(tmp_path, response_body, message, max_request_count):
    job = Job(tmp_path, [f"A great film {n}" for n in range(200)])
    with run_server(lambda _: response_body) as server, pytest.raises(ModelError, match=message):
        job.run(server.url, retries=1)
    assert len(server.requests) <= max_request_count


def test_many_bad_texts_are_distinguished_from_an_outage():
    with (
        run_server(lambda r: Status(500) if "bad" in r.body["text"] else classify(r)) as server,
        victim(server.url, retries=0) as model,
    ):
        assert model.labels(["great"]) == ["positive"]
        assert model.labels(["bad"] * 20) == [Failed("HTTP 500")] * 20
        server.respond = lambda _: Status(500)
        with pytest.raises(ModelError, match="every text"):
            model.labels(["great"] * 20)


def test_a_server_that_is_down_stops_the_run():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match="cannot be reached"):
            query_labels(f"http://127.0.0.1:{held.getsockname()[1]}", ["x"], retries=1)


def test_oversized_response_is_rejected():
    with run_server(lambda _: "x" * (17 << 20)) as server:
        assert query_labels(server.url, ["x"]) == [Failed("the response is over 16 MB")]


@pytest.mark.parametrize("code", [200, 307, 400, 401, 404, 500])
@pytest.mark.parametrize(
    ("url", "options"),
    [
        ("http://HOST", {"key_env": "MY_KEY"}),
        ("http://HOST", {"header": "X-Api-Key=MY_KEY"}),
        ("http://HOST/${MY_KEY}/predict", {}),
        (f"http://HOST/{KEY}/predict", {}),
        (f"http://HOST/?k={KEY}", {}),
        (f"http://me:{KEY}@HOST", {}),
    ],
)
def test_a_key_is_sent_and_never_shown(monkeypatch, caplog, code, url, options):
    monkeypatch.setenv("MY_KEY", KEY)
    caplog.set_level(logging.DEBUG)

    def quote(request):
        generate_texts = f"{request.path} {request.headers} is not {KEY[:12]}..."
        return Status(code, generate_texts, [("location", f"/{KEY}")])

    with run_server(quote) as server:
        url = url.replace("HOST", server.url.removeprefix("http://"))
        with victim(url, retries=0, concurrency=1, **options) as model:
            try:
                shown = repr(model.labels(["x"]))
            except ModelError as error:
                assert error.__context__ is None
                shown = "".join(traceback.format_exception(error))
    [request] = server.requests
    basic = request.headers.get("Authorization", KEY).removeprefix("Basic ")
    assert KEY in f"{request.path}{request.headers}" or basic != KEY
    for secret in (KEY[3:12], basic):
        assert secret not in shown + model.identity + caplog.text


def test_a_redirect_is_not_followed():
    with run_server() as other:
        moved = Status(307, "", [("location", other.url)])
        with run_server(lambda _: moved) as server, pytest.raises(ModelError, match=other.url):
            query_labels(server.url, ["x"])
    assert not other.requests


def test_identity_depends_on_fingerprint_fields(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with run_server() as server:
        url = f"{server.url}/v1/predict?model=a"
        same = identity(url)
        assert same.startswith(f"{server.url}/v1/predict#")
        assert same == identity(f"{url}&api_key=1", rate=1, concurrency=2, key_env="MY_KEY")
        others = [identity(url + "b"), identity(url, field="q"), identity(url, answer="top")]
    assert len({same, *others}) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key_env": KEY}, "not set"),
        ({"header": f"Authorization=Bearer {KEY}"}, "not set"),
        ({"body": "{'a': 1}"}, "not valid JSON"),
        ({"body": '{"a": 1}'}, "no placeholder"),
        ({"body": "missing.json"}, "file"),
        ({"body": '{"a": "{premise}"}'}, "single texts"),
        ({"body": '{"a": "{text}", "b": ["{text}", "..."]}'}, "inside"),
        ({"field": "a", "service": "mlflow"}, "conflicts with"),
        ({"prompt": "{text}"}, "applies only"),
    ],
)
def test_bad_settings_are_rejected_before_any_request(options, message):
    with run_server() as server, pytest.raises(InputError, match=message) as caught:
        query_labels(server.url, ["x"], **options)
    assert not server.requests and KEY not in str(caught.value)


def test_cold_start_outlasts_the_default_retries():
    loading = Status(503, "loading", [("retry-after-ms", "1")])
    with (
        pytest.MonkeyPatch.context() as patch,
        run_server(lambda r: classify(r) if r.number > 20 else loading) as server,
    ):
        patch.setattr("wordflip.victims.remote.victim._compute_backoff", lambda *_: 0)
        assert query_labels(server.url, ["great"]) == ["positive"]


def test_error_field_is_retried_only_without_a_label():
    responses = [{"label": None, "error": "timeout"}, {"label": "a", "error": "none"}]
    with run_server(lambda request: responses[request.number]) as server:
        assert query_labels(server.url, ["x"]) == ["a"]


def test_403_for_one_text_is_an_abstention_and_for_all_texts_stops_the_run():
    def block_word(request):
        texts = request.body["texts"]
        return (
            Status(403, "Forbidden") if "blocked" in texts else {"labels": predict_locally(texts)}
        )

    with run_server(block_word) as server, victim(server.url, **BATCH) as model:
        model.labels(["x"])
        assert model.labels(["great", "blocked"]) == ["positive", None]
        server.respond = lambda _: Status(403)
        with pytest.raises(ModelError, match="Check the key"):
            model.labels(["great"])
