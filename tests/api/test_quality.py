import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import parse_qs

import pytest
from toys import attack, make_keyword_victim

import wordflip
from wordflip import InputError


def attack_with_candidate(word, text="It was a great film about the sea.", **settings):
    return attack([text], make_keyword_victim("great"), candidates={"great": [word]}, **settings)


def test_a_synonym_scores_better_than_nonsense():
    scores = {"similarity": True, "perplexity": "distilbert/distilgpt2"}
    good, bad = (attack_with_candidate(word, **scores).summary for word in ("good", "carburetor"))
    assert 1 > good.similarity > bad.similarity
    assert abs(good.perplexity_change) < 0.5 < bad.perplexity_change


def test_similarity_detects_an_edit_at_the_end_of_a_long_text():
    text = "the ship sails on and on . " * 80 + "A great end."
    assert attack_with_candidate("carburetor", text, similarity=True).summary.similarity < 1


class Checker(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        known = (self.path, form["language"]) == ("/v2/check", ["en-US"])
        self.send_response(200 if known else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"matches": [{}] * form["text"][0].count("a a")}).encode())

    def log_message(self, *arguments):
        pass


def test_grammar_errors_come_from_the_users_server():
    with HTTPServer(("127.0.0.1", 0), Checker) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        assert attack_with_candidate("amazing", languagetool=url).summary.added_grammar_errors == 1
        with pytest.raises(InputError, match="--languagetool"):
            attack_with_candidate("amazing", languagetool=f"{url}/elsewhere")
        server.shutdown()


@pytest.mark.parametrize(
    ("settings", "expected_count"),
    [({}, 3), ({"similarity": True}, 5), ({"profile": "paper"}, 5), ({"similarity": False}, 0)],
)
def test_by_default_similarity_scores_a_sample_across_shards(monkeypatch, settings, expected_count):
    monkeypatch.setattr("wordflip.engine.quality.MAX_SIMILARITY_COUNT", 3)
    monkeypatch.setattr("wordflip.engine.examples.MAX_SHARD_ROWS", 2)
    texts = [f"It was a great film about {count} ships." for count in range(5)]
    run = wordflip.attack(
        texts, make_keyword_victim("great"), kinds="typo", method="random", **settings
    )
    assert len(run.flips) == 5
    assert sum(flip.similarity is not None for flip in run.flips) == expected_count
