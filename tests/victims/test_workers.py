import inspect
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import closing
from pathlib import Path

import pytest
from victims.services import Job, wait_until

from wordflip import InputError, ModelError
from wordflip.settings import ModelSettings
from wordflip.victims import Victim, load_victim

MODEL = """
import os, signal, time
from pathlib import Path

HERE = Path(__file__).parent

def predict(texts):
    (HERE / f"{os.getpid()}.pid").write_text(os.environ.get("OMP_NUM_THREADS", ""))
    if not all("great" in text or "awful" in text for text in texts):
        try:
            (HERE / "die once").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        except FileNotFoundError:
            pass
    return ["positive" if "great" in text else "negative" for text in texts]

def hang(texts):
    predict(texts)
    time.sleep(1000)
"""


@pytest.fixture
def job(tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    job = Job(tmp_path)
    job.model = f"py:{tmp_path / 'model.py'}:predict"
    return job


@pytest.fixture
def default_job(job):
    """The default search and kinds, with enough queries to combine edits and measure findings."""
    job.texts = [
        f"The {word} film runs for {n} minutes, and I watched it with my family."
        for n in range(6)
        for word in ("great", "awful")
    ]
    job.settings = {"budget": 30, "max_edit_rate": 0.2}
    return job


def get_worker_pids(job):
    return {int(file.stem) for file in job.directory.glob("*.pid")} - {os.getpid()}


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def open_pool(model):
    return closing(load_victim(model, ModelSettings(workers=2)))


def test_workers_give_one_process_s_results_even_when_one_is_killed(default_job, monkeypatch):
    job = default_job
    alone = job.run(job.model)
    assert len({flip.kind for result in alone.flips for flip in result.flips}) > 1
    (job.directory / "die once").touch()
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    run = job.run(job.model, workers=2, batch_size=3)
    assert run.results == alone.results and run.summary.model == alone.summary.model
    assert run.summary.findings == alone.summary.findings != []
    assert 1 <= run.summary.usage["resent_texts"] <= 3
    assert len(get_worker_pids(job)) >= 2 and not any(map(is_running, get_worker_pids(job)))
    assert {(job.directory / f"{pid}.pid").read_text() for pid in get_worker_pids(job)} == {"2"}


def test_pool_delegates_to_replicas(tmp_path):
    class Counted(Victim):
        identity, classes, indexed, deterministic, asked = "counted", ("a", "b"), True, True, 0
        batch_invariant, answer_tokens = False, 5

        def labels(self, inputs):
            self.asked += len(inputs)
            return [1 / int(item) and "a" for item in inputs]

        def get_truncation_offsets(self, item):
            return [3]

        def estimate_tokens(self, item):
            return len(item)

        def get_abstention_advice(self):
            return "Ask nicely."

        def get_usage(self):
            return {"asked": self.asked}

        def close(self):
            (tmp_path / str(os.getpid())).touch()

    with open_pool(Counted()) as pool:
        assert (pool.identity, pool.classes, pool.indexed) == ("counted", ("a", "b"), True)
        assert (
            pool.deterministic,
            pool.get_truncation_offsets("x"),
            pool.estimate_tokens("four"),
        ) == (True, [3], 4)
        assert [pool.labels(["1", "2"]) for _ in range(3)] == [["a", "a"]] * 3
        assert pool.get_abstention_advice() == "Ask nicely."
        assert pool.get_usage() == {"asked": 6, "resent_texts": 0}
        with pytest.raises(ModelError, match="ZeroDivisionError"):
            pool.labels(["0"])
    assert (pool.batch_invariant, pool.answer_tokens) == (False, 5)
    assert len(list(tmp_path.iterdir())) == 2
    methods = {name for name, member in vars(Victim).items() if inspect.isfunction(member)}
    assert {name for name in methods if not name.startswith("_")} <= vars(type(pool)).keys()


def test_a_text_that_kills_every_worker_stops_the_run():
    with (
        open_pool(lambda _: os._exit(1)) as pool,
        pytest.raises(ModelError, match="3 workers died"),
    ):
        pool.labels(["x"])


def test_a_model_that_cannot_be_copied_or_loaded_is_reported(job):
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be copied"):
        open_pool(lambda _: lock)
    with pytest.raises(InputError, match="defines no 'predicts'"):
        open_pool(job.model + "s")


def test_a_script_needs_no_main_guard(job):
    script = f"""
import wordflip
def predict(texts): return [str("great" in text) for text in texts]
run = wordflip.attack({job.texts}, predict, workers=2, similarity=False, **{job.settings})
print(run.summary.flipped)
"""
    (job.directory / "script.py").write_text(script)
    done = subprocess.run(
        [sys.executable, job.directory / "script.py"], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("6\n", "")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_the_command(job, stop):
    with job.start_cli("py:model.py:hang", "--workers=2") as process:
        wait_until(lambda: len(get_worker_pids(job)) == 2)
        process.send_signal(stop)
        output, _ = process.communicate(timeout=100)  # Any process left would hold the pipe open.
    assert "Traceback" not in output
    wait_until(lambda: not any(map(is_running, get_worker_pids(job))))


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="ray has no build")
def test_a_two_node_ray_cluster_gives_one_process_s_results(default_job):
    job = default_job
    run = job.run(job.model)
    alone = [result.to_json_line() for result in run.results]
    findings = run.summary.model_dump(mode="json")["findings"]
    with tempfile.TemporaryDirectory() as home:  # Ray's sockets need a short path.
        private = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            # Ray then stays on loopback, and does not look for its route to a public address.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        script = Path(__file__).with_name("two_nodes.py")
        arguments = json.dumps([job.texts, job.model, job.settings])
        command = [sys.executable, script, arguments]
        subprocess.run(
            command, cwd=job.directory, env=os.environ | private, check=True, timeout=500
        )
    clean, worker_lost, node_lost = json.loads((job.directory / "runs.json").read_text())
    assert clean["results"] == worker_lost["results"] == node_lost["results"] == alone
    assert clean["findings"] == worker_lost["findings"] == node_lost["findings"] == findings != []
    assert (clean["nodes"], clean["resent"]) == (2, 0)
    assert worker_lost["resent"] > 0 and node_lost["resent"] > 0
    wait_until(lambda: not any(map(is_running, get_worker_pids(job))))
