"""A real server on loopback, and a small job to run against it."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import wordflip

KEY = "sk-Zq81vTn4xW7pLm02KdYc55Hb"
TABLE = "great\tfine\tgrand\tsuperb\nfilm\tmovie\tpicture\nlong\tlengthy\tslow\nawful\tbad\tdire\n"
TEXTS = [f"A {word} film, {n} minutes long." for n in range(6) for word in ("great", "awful")]


def predict_label(text):
    return "positive" if any(word in text for word in ("great", "grand", "superb")) else "negative"


class Request(NamedTuple):
    number: int
    path: str
    headers: dict
    body: object
    time: float


class Status(NamedTuple):
    code: int
    body: object = ""
    headers: tuple = ()


HANG, DROP = object(), object()


def classify(request):
    return {"label": predict_label(request.body["text"])}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, arrived = self.server, time.monotonic()
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.lock:
            request = Request(len(server.requests), self.path, dict(self.headers), body, arrived)
            server.requests.append(request)
        response = server.respond(request)
        if response is HANG:
            server.ended.wait()
        if response is HANG or response is DROP:
            self.close_connection = True
            return
        code, body, headers = response if isinstance(response, Status) else Status(200, response)
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(code)
        for name, value in [*headers, ("content-length", len(content))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *arguments):
        if not isinstance(sys.exception(), ConnectionError | json.JSONDecodeError):
            super().handle_error(*arguments)


@contextmanager
def run_server(respond=classify):
    """`respond` takes a Request, and returns a JSON value, a Status, HANG or DROP."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.respond, server.requests = respond, []
        server.lock, server.ended = threading.Lock(), threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()


class Job:
    """The cheapest real attack, from Python or as a command."""

    def __init__(self, directory, texts=TEXTS):
        self.directory, self.texts = directory, texts
        (directory / "table.tsv").write_text(TABLE, "utf-8")
        lines = [json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts]
        (directory / "data.jsonl").write_text("".join(lines), "utf-8")
        self.settings = {
            "profile": "paper",
            "method": "random",
            "candidates": f"table:{directory / 'table.tsv'}",
            "language": "english",
        }

    def run(self, model, **settings):
        return wordflip.attack(self.texts, model, similarity=False, **self.settings | settings)

    def results(self, model, **settings):
        return [result.to_json_line() for result in self.run(model, **settings).results]

    def read_results(self, out="out"):
        return (self.directory / out / "results.jsonl").read_text("utf-8")

    @contextmanager
    def start_cli(self, model, *flags, out="out", env=(), **options):
        command = [sys.executable, "-m", "wordflip", "attack", "data.jsonl", "--model", model]
        command += [f"--{name}={value}" for name, value in self.settings.items()]
        with subprocess.Popen(
            [*command, "--no-similarity", "--out", out, *flags],
            cwd=self.directory,
            env=os.environ | dict(env),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            **options,
        ) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    process.kill()

    def command(self, model, *flags, **options):
        """Return the exit status and the combined output."""
        with self.start_cli(model, *flags, **options) as process:
            output, _ = process.communicate(timeout=200)
        assert "Traceback" not in output
        return process.returncode, output


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
