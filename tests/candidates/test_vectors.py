import gzip
import hashlib
import io
import itertools
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from wordflip.candidates import counter_fitted, load_candidates
from wordflip.errors import InputError
from wordflip.languages import ENGLISH

GLOVE = "good 2 0\nfine 1 0.1\nnice 1 0.5\nnot 1 0\n, 1 0\nbad -1 0\nvoid 0 0\n"
NEAR_GOOD = {"Good": ("Fine", "Nice", "Bad")}


def make_zip(*names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, GLOVE)
    return buffer.getvalue()


def format_id(value):
    return value if isinstance(value, str) else ""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", GLOVE.encode()),
        ("header.vec", ("\ufeff7 2\n\n" + GLOVE).replace("\n", " \r\n").encode()),
        ("tabs.tsv", GLOVE.replace(" ", "\t").encode()),
        ("repeats.txt", f"Good 0 1\n{GLOVE}good 0 1\n. . . 1 0\n\xa0 1 0\n".encode()),
        ("v.txt.gz", gzip.compress(GLOVE.encode())),
        ("v.zip", make_zip("v.txt", "__MACOSX/._v.txt")),
    ],
    ids=format_id,
)
def test_proposes_the_nearest_content_words(get_candidates, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert get_candidates(f"vectors:{tmp_path / name}", "Good , not void film") == NEAR_GOOD


def test_vectors_are_unit_length_or_zero(tmp_path):
    (tmp_path / "v").write_text(GLOVE)
    vectors = load_candidates(f"wordnet,vectors:{tmp_path}/v", ENGLISH).vectors
    assert vectors(["GOOD", "unknown"]).tolist() == [[1, 0], [0, 0]]
    assert vectors([]).shape == (0, 2)
    assert load_candidates("wordnet", ENGLISH).vectors is None


def test_bulk_search_agrees_with_plain_cosines(get_candidates, tmp_path):
    words = ["q" + "".join(letters) for letters in itertools.product("bcdfgh", repeat=3)]
    matrix = np.random.default_rng(0).normal(size=(len(words), 8)).round(3)
    rows = (" ".join([word, *map(str, row)]) for word, row in zip(words, matrix, strict=True))
    (tmp_path / "v").write_text("\n".join(rows))
    unit = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    nearest = [tuple(words[i] for i in row[1:51]) for row in np.argsort(-unit @ unit.T)]
    assert list(get_candidates(f"vectors:{tmp_path}/v", " ".join(words)).values()) == nearest


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v", b"good 1 0\nfine 1\n", "Line 2 .* not a word and 2 numbers"),
        ("v", b"good 1 0\nfine 1 0 3\n", "Line 2 .* not a word and 2 numbers"),
        ("v", b"good,1,0\n", "Line 1 .* not a word and its numbers"),
        ("v", b"good 1,5 0\n", "'1,5' where a number should be"),
        ("v", b"good 1 nan\n", "'good' .* not finite"),
        ("v", b"3 300\n", "contains no vectors"),
        ("v.bin", b"1 2\ngood \x00\x00\x80\x3f", "not UTF-8 text"),
        ("v.zip", make_zip("50d.txt", "100d.txt"), "contains 2 files"),
    ],
    ids=format_id,
)
def test_invalid_file_raises_input_error(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_candidates(f"vectors:{tmp_path / name}", ENGLISH)


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.hits += 1
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hits, server.status, server.body = 0, 200, make_zip("counter-fitted-vectors.txt")
        blob = hashlib.sha1(b"blob %d\0" % len(server.body) + server.body).hexdigest()
        monkeypatch.setattr(counter_fitted, "BLOB_ID", blob)
        monkeypatch.setattr(counter_fitted, "URL", f"http://127.0.0.1:{server.server_port}/v.zip")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_counter_fitted_is_downloaded_once_and_again_if_damaged(get_candidates, server, cache):
    with ThreadPoolExecutor(3) as threads:
        assert (
            list(threads.map(get_candidates, ["counter-fitted"] * 3, ["Good"] * 3))
            == [NEAR_GOOD] * 3
        )
    assert server.hits == 1
    (cache / "counter-fitted-vectors.txt.zip").write_bytes(b"damaged")
    assert get_candidates("counter-fitted", "Good") == NEAR_GOOD
    assert server.hits == 2


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(404, b"", "404"), (200, b"other bytes", "checksum")],
    ids=format_id,
)
def test_failed_download_leaves_nothing(server, cache, status, body, cause):
    server.status, server.body = status, body
    with pytest.raises(InputError, match=f"{cause}.* save it as"):
        load_candidates("counter-fitted", ENGLISH)
    assert {path.suffix for path in cache.iterdir()} <= {".lock"}
