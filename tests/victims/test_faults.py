"""The command, as a user runs it, when the service, the process or the machine fails."""

import json
import random
import resource
import signal
from collections import Counter

import pytest
from victims.services import HANG, KEY, TEXTS, Job, Status, classify, run_server, wait_until

from wordflip.engine.resume import SPOT_CHECK_COUNT

MANY = [f"A {word} film, {n} minutes long." for n in range(30) for word in ("great", "awful")]


def rows(job):
    return [json.loads(line) for line in job.read_results().splitlines()]


def test_run_survives_rejections_throttling_outages_and_hangs(tmp_path):
    job = Job(tmp_path, [*TEXTS, "A great film. " * 20, "A great film that hangs."])
    passing = {3: Status(429, "", [("retry-after", "1")]), 20: Status(503), 30: HANG}

    def answer(request):
        if len(request.body["text"]) > 200:
            return Status(400, "too long")
        if "hangs" in request.body["text"]:
            return HANG
        return passing.get(request.number) or classify(request)

    with run_server(answer) as server:
        status, output = job.command(server.url, "--timeout=1", "--retries=3")
        assert status == 3 and "2 rows" in output
        *good, long, hung = rows(job)
        assert Counter(row["status"] for row in good) == {"flipped": 6, "survived": 6}
        assert (long["status"], long["reason"]) == ("error", "HTTP 400: too long")
        assert (hung["status"], hung["reason"]) == ("error", "no response within 1 s")


@pytest.mark.parametrize(
    "failing",
    [
        "A fine film, 2 minutes long.",
        "A great film, 2 minutes long.",
    ],
)
def test_a_resumed_run_finishes_the_rows_that_failed(tmp_path, failing):
    job = Job(tmp_path)
    with run_server(lambda r: Status(400) if r.body["text"] == failing else classify(r)) as server:
        assert job.run(server.url, out=tmp_path / "out").summary.errors == 1
        server.respond = classify
        job.run(server.url, out=tmp_path / "out")
        job.run(server.url, out=tmp_path / "unbroken")
    assert job.read_results() == job.read_results("unbroken")


def test_a_401_that_quotes_the_key_stops_the_run_and_leaves_no_key(tmp_path):
    job = Job(tmp_path, MANY)

    def answer(request):
        code = 400 if request.number == 0 else 401 if request.number >= 100 else None
        return Status(code, f"Bad key {KEY}") if code else classify(request)

    with run_server(answer) as server:
        url = f"{server.url}/?key={KEY}"
        status, output = job.command(url, "--key-env=MY_KEY", env={"MY_KEY": KEY})
    assert status == 3 and "401" in output and KEY not in output
    assert len(server.requests) <= 108
    assert "Bad key" in job.read_results()
    assert not [file for file in (tmp_path / "out").iterdir() if KEY.encode() in file.read_bytes()]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_run_stopped_at_random_moments_resumes_to_the_same_results(tmp_path, stop):
    job, rng, stops, concurrency = Job(tmp_path, MANY), random.Random(stop), 3, 4
    with run_server() as server:
        job.run(server.url, out=tmp_path / "unbroken")
        needed = len(server.requests)
        for moment in sorted(rng.sample(range(needed + 1, 2 * needed - 50), stops)):
            with job.start_cli(server.url, f"--concurrency={concurrency}") as process:
                moment = max(moment, len(server.requests))

                def answer(request, moment=moment, process=process):
                    if request.number == moment:
                        process.send_signal(stop)
                    return classify(request)

                server.respond = answer
                output, _ = process.communicate(timeout=200)
            assert process.returncode in (130, -signal.SIGKILL) and "Traceback" not in output
        server.respond = classify
        run = job.run(server.url, out=tmp_path / "out")
    assert job.read_results() == job.read_results("unbroken")
    sent = len(server.requests) - needed
    assert sent <= run.summary.model_calls <= needed + stops * (concurrency + SPOT_CHECK_COUNT)


@pytest.mark.parametrize("fault", [HANG, Status(429, "", [("retry-after", "290")])])
def test_ctrl_c_does_not_wait_for_the_service(tmp_path, fault):
    with (
        run_server(lambda _: fault) as server,
        Job(tmp_path).start_cli(server.url, "--timeout=1000") as process,
    ):
        wait_until(lambda: server.requests)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=100)
    assert process.returncode == 130 and "To resume" in output and "Traceback" not in output


def test_a_second_run_in_one_directory_is_rejected(tmp_path):
    job = Job(tmp_path)

    def answer(request):
        wait_until(lambda: refused)
        return classify(request)

    refused = []
    with run_server(answer) as server, job.start_cli(server.url, "--timeout=1000") as first:
        wait_until(lambda: server.requests)
        refused += job.command(server.url)
        first.communicate(timeout=200)
    assert refused[0] == 2 and "Another run is using" in refused[1]
    assert first.returncode == 0 and len(rows(job)) == len(TEXTS)


def test_a_full_disk_is_reported_and_loses_nothing(tmp_path):
    job = Job(tmp_path, MANY)

    def limit_file_size():  # Writes past this size fail, as they do on a full disk.
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    with run_server() as server:
        status, output = job.command(server.url, preexec_fn=limit_file_size)
        assert status == 2 and "free some space" in output.lower()
        before = len(server.requests)
        job.run(server.url, out=tmp_path / "out")
        resumed = len(server.requests) - before
        job.run(server.url, out=tmp_path / "unbroken")
    assert job.read_results() == job.read_results("unbroken")
    assert resumed < len(server.requests) - before - resumed


def test_no_network_and_no_cached_model(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    status, output = Job(tmp_path).command("llm:google/flan-t5-small", "--classes=a,b", env=offline)
    assert status == 2 and "hf download google/flan-t5-small" in output


def test_emoji_and_chinese_are_written_intact_in_the_c_locale(tmp_path):
    texts = ["A great film 🎬 这部电影非常精彩。", "An awful film 🙁"]
    job = Job(tmp_path, texts)
    ascii_only = {"LANG": "C", "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with run_server(lambda r: {"label": "好" if "great" in r.body["text"] else "差"}) as server:
        status, output = job.command(server.url, env=ascii_only)
    assert status == 0 and "🎬 这部电影非常精彩。" in output
    assert [(row["text"], row["label"]) for row in rows(job)] == list(
        zip(texts, "好差", strict=True)
    )


def test_markup_from_a_service_stays_text_in_the_report(tmp_path):
    job, script = Job(tmp_path, ["=1+1 A great film <script>a()</script>"]), "<script>b()</script>"
    with run_server(lambda r: {"label": script if "great" in r.body["text"] else "=1+1"}) as server:
        run = job.run(server.url, out=tmp_path / "out")
    assert (run.flips[0].label, run.flips[0].adversarial_label) == (script, "=1+1")
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "b()" in page and script not in page and "<script>a()" not in page
