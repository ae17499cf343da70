import json
import re
import subprocess
import sys

import pytest
from toys import RecordingVictim, make_keyword_victim, run_cli
from victims.services import KEY, Status, run_server

import wordflip
from wordflip.errors import InputError, ModelError

NOUNS = ("chair", "table", "lamp", "sofa", "desk", "shelf")
ROWS = [f"I want to cancel my {noun} because it is late" for noun in NOUNS]
VICTIM = make_keyword_victim("cancel")


def read_quoted_texts(prompt):
    return [json.loads(text) for text in re.findall(r'^\w+: (".*")$', prompt, re.MULTILINE)]


def complete_prompt(prompt):
    """Rewrite a row three ways, or as the judge reject the one with `keep`."""
    match read_quoted_texts(prompt):
        case [text]:
            pairs = [("stop", "delayed"), ("keep", "late"), ("cancel", "overdue")]
            rewrites = (text.replace("cancel", a).replace("late", b) for a, b in pairs)
            return "Sure!\n" + "\n".join(f"{n}. {text}" for n, text in enumerate(rewrites, 1))
        case [_, edited]:
            return "<think>Yes?</think>No." if "keep" in edited else "Yes."


def complete_prompts(prompts):
    return list(map(complete_prompt, prompts))


def respond_with_chat(request):
    content = complete_prompt(request.body["messages"][0]["content"])
    usage = {"prompt_tokens": 7, "completion_tokens": 3}
    return {"choices": [{"message": {"content": content}}], "usage": usage}


def get_server_settings(server, *roles):
    settings = {role: f"openai:{role}" for role in roles}
    return settings | {f"{role}_url": server.url for role in roles}


def attack(model=VICTIM, rows=ROWS, **settings):
    return wordflip.attack(rows, model, **{"kinds": "rephrase", "similarity": False} | settings)


def list_reasons(run):
    return [entry.reason for entry in run.summary.inconclusive]


def test_rewrites_are_shrunk_judged_and_counted_apart():
    victim = RecordingVictim(VICTIM)
    with run_server(respond_with_chat) as server:
        run = attack(victim, **get_server_settings(server, "rewriter", "judge"))
    assert [flip.adversarial for flip in run.flips] == [r.replace("cancel", "stop") for r in ROWS]
    assert {edit.kind for flip in run.flips for edit in flip.edits} == {"rephrase"}
    assert run.summary.conclusive
    assert run.summary.model_calls == len(victim.seen)
    prompts = {"rewriter": [], "judge": []}
    for request in server.requests:
        prompts[request.body["model"]].append(request.body["messages"][0]["content"])
    assert len(prompts["rewriter"]) == len(ROWS)
    for role, usage in run.summary.assistants.items():
        count = len(set(prompts[role]))
        assert (usage.requests, usage.prompt_tokens, usage.failures) == (count, 7 * count, 0)
    for prompt in prompts["judge"]:
        assert VICTIM(read_quoted_texts(prompt)) == ["pos", "neg"]
        assert not re.search(r"\b(pos|neg)\b", prompt)


def test_whole_rewrite_is_shrunk_to_its_flipping_fragment():
    def rewrite(prompts):
        return [complete_prompt(prompt).splitlines()[1] for prompt in prompts]

    run = attack(make_keyword_victim("late"), rewriter=rewrite)
    assert [(e.after, e.cost) for flip in run.flips for e in flip.edits] == [("delayed", 1)] * 6


def test_judge_checks_other_kinds_but_not_the_users_functions():
    def drop_verb(text):
        return text.replace("cancel", "end")

    run = attack(kinds=["typo", drop_verb], judge=lambda prompts: ["no"] * len(prompts))
    assert {flip.kind for result in run.results for flip in result.flips} == {"drop_verb"}
    assert all("judge" in result.rejected[0].reason for result in run.results)


def test_completions_are_requested_once(tmp_path):
    with run_server(respond_with_chat) as server:
        settings = get_server_settings(server, "rewriter", "judge")
        first = attack(out=tmp_path / "first", **settings)
        request_count = len(server.requests)
        resumed = attack(out=tmp_path / "first", **settings)
        assert resumed.summary.assistants == first.summary.assistants
        second = attack(RecordingVictim(VICTIM), completions_from=tmp_path / "first", **settings)
        assert [f.adversarial for f in second.flips] == [f.adversarial for f in first.flips]
        assert len(server.requests) == request_count
        started = attack(start_from=tmp_path / "first", **settings)
        assert started.summary.assistants["rewriter"].requests == 0
        with pytest.raises(InputError, match="different run: judge was"):
            attack(out=tmp_path / "first", **get_server_settings(server, "rewriter"))
    with pytest.raises(InputError, match="holds no completions"):
        attack(rewriter=complete_prompts, completions_from=tmp_path / "first")


def test_comparison_shares_rewrites_between_its_runs():
    rewriter = RecordingVictim(complete_prompts)
    settings = {"kinds": "rephrase", "rewriter": rewriter, "similarity": False}
    wordflip.compare(ROWS, VICTIM, methods="bayes,random", seeds=2, **settings)
    assert len(rewriter.seen) == len(ROWS)


@pytest.mark.parametrize("role", ["rewriter", "judge"])
def test_run_resumes_after_an_outage_without_repeating_requests(tmp_path, role):
    answered = []

    def respond(request):
        if request.body["model"] == role and is_down and len(answered) == 3:
            return Status(401)
        answered.extend([request.body] * (request.body["model"] == role))
        return respond_with_chat(request)

    with run_server(respond) as server:
        settings = get_server_settings(server, "rewriter", "judge")
        settings[f"{role}_option"], is_down = {"concurrency": 1}, True
        with pytest.raises(ModelError, match=f"In --{role}: .*401.*--{role}-key-env"):
            attack(out=tmp_path / "out", **settings)
        is_down = False
        run = attack(out=tmp_path / "out", **settings)
    assert len(run.flips) == len(ROWS)
    assert len(answered) == len(set(map(json.dumps, answered)))


def test_failed_rewrite_requests_stop_the_run_and_are_retried(tmp_path):
    with run_server(lambda _: Status(400, "bad model")) as server:
        settings = get_server_settings(server, "rewriter") | {"out": tmp_path / "out"}
        with pytest.raises(ModelError, match=r"6 of 6 requests failed.*bad model"):
            attack(**settings)
        server.respond = respond_with_chat
        assert len(attack(**settings).flips) == len(ROWS)


def test_each_key_reaches_only_its_own_server(tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "VICTIM_KEY", "REWRITER_KEY"):
        monkeypatch.setenv(name, f"{name}-{KEY}")
    with (
        run_server(lambda request: {"label": VICTIM([request.body["text"]])[0]}) as victim,
        run_server(respond_with_chat) as rewriter,
        run_server(respond_with_chat) as judge,
    ):
        settings = get_server_settings(rewriter, "rewriter") | get_server_settings(judge, "judge")
        settings |= {"key_env": "VICTIM_KEY", "header": {"X-Key": "VICTIM_KEY"}}
        attack(victim.url, rewriter_key_env="REWRITER_KEY", out=tmp_path / "out", **settings)
    for server, expected in (
        (victim, {"VICTIM_KEY"}),
        (rewriter, {"REWRITER_KEY"}),
        (judge, set()),
    ):
        assert server.requests
        assert set(re.findall(rf"(\w+)-{KEY}", str(server.requests))) == expected
    assert not any(KEY.encode() in file.read_bytes() for file in (tmp_path / "out").iterdir())


@pytest.mark.parametrize("completion", ["", None, "It depends."])
def test_judge_without_verdicts_accepts_nothing_and_is_inconclusive(completion):
    run = attack(rewriter=complete_prompts, judge=lambda prompts: [completion] * len(prompts))
    assert not run.flips
    assert list_reasons(run) == ["missing_verdicts"]


@pytest.mark.parametrize("kinds", ["rephrase", "typo"])
def test_useless_rewriter_is_inconclusive(kinds):
    run = attack(kinds=kinds, rewriter=lambda prompts: ["I cannot do that."] * len(prompts))
    assert "too_few_rewrites" in list_reasons(run)


def test_truncated_line_is_not_a_rewrite():
    content = "1. I want to stop my chair because it is late\n2. I want to end my chair because"
    choice = {"message": {"content": content}, "finish_reason": "length"}
    with run_server(lambda _: {"choices": [choice]}) as server:
        run = attack(rows=ROWS[:1], **get_server_settings(server, "rewriter"))
    assert run.results[0].edit_counts == {"rephrase": 1}


def test_estimate_sends_nothing_and_bounds_the_requests():
    with run_server(respond_with_chat) as server:
        settings = get_server_settings(server, "rewriter", "judge") | {"budget": 20}
        estimate = wordflip.estimate(ROWS, VICTIM, kinds="rephrase", **settings)
        assert not server.requests
        run = attack(**settings)
    assert (estimate.tokens, estimate.assistants["rewriter"].requests) == (0, len(ROWS))
    for role, usage in run.summary.assistants.items():
        assert usage.requests <= estimate.assistants[role].requests
        assert usage.prompt_tokens < estimate.assistants[role].tokens


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kinds": "rephrase"}, "Name one with --rewriter"),
        ({"rewriter": "gpt"}, "--rewriter is not valid"),
        ({"judge_url": "http://127.0.0.1"}, "Add --judge"),
        ({"judge": "openai:m", "judge_url": ""}, "--judge-url is empty"),
        ({"judge": complete_prompts, "judge_key_env": "K"}, "apply only to openai:"),
        ({"judge": complete_prompts, "judge_option": "rate=1"}, "has no rate"),
        ({"judge": "openai:m", "judge_url": "nonsense"}, "In --judge: .*URL"),
        ({"rewriter": lambda prompts: "text"}, "In --rewriter: .*list of prompts"),
    ],
)
def test_invalid_settings_are_reported(settings, message):
    with pytest.raises(InputError, match=message):
        attack(**{"kinds": "typo"} | settings)


def test_command_prints_each_assistants_cost(tmp_path):
    (tmp_path / "rows.txt").write_text("\n".join(ROWS))
    (tmp_path / "models.py").write_text(
        "import toys\n"
        "predict = toys.make_keyword_victim('cancel')\n"
        "def judge(prompts):\n"
        "    return ['yes'] * len(prompts)\n"
    )
    with run_server(respond_with_chat) as server:
        command = ["attack", "rows.txt", "--model=py:models.py:predict", "--kinds=rephrase"]
        command += ["--rewriter=openai:m", "--rewriter-url", server.url, "--no-similarity"]
        for flags in (["--dry-run"], []):
            done = run_cli(*command, "--judge=py:models.py:judge", *flags, cwd=tmp_path)
            assert done.returncode == 0, done.stderr
            assert re.search(r"Rewriter +6 requests, .*tokens.*\nJudge +\d+ requests", done.stdout)


def test_run_without_assistants_does_not_import_them():
    code = (
        "import sys, wordflip\n"
        "wordflip.attack(['a good film'], lambda texts: ['x'] * len(texts), kinds='case',\n"
        "    method='random', similarity=False)\n"
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert not re.findall(r"\S*(?:engine.assistants|rephrase|completions|judge)\S*", modules)


def test_local_language_model_is_a_rewriter_and_a_judge():
    model, options = "llm:HuggingFaceTB/SmolLM2-135M-Instruct", {"max_tokens": 4}
    settings = {"rewriter": model, "judge": model}
    settings |= {"rewriter_option": options, "judge_option": options}
    run = attack(make_keyword_victim(ROWS[0]), ROWS[:1], kinds="typo", budget=2, **settings)
    for usage in run.summary.assistants.values():
        assert 0 < usage.completion_tokens <= 4 * usage.requests < usage.prompt_tokens
    assert "too_few_rewrites" in list_reasons(run)


def test_diff_of_runs_with_and_without_a_judge_is_inconclusive(tmp_path):
    attack(rewriter=complete_prompts, out=tmp_path / "before")
    attack(rewriter=complete_prompts, judge=complete_prompts, out=tmp_path / "after")
    difference = wordflip.diff(tmp_path / "before", tmp_path / "after")
    assert "searches_differ" in [entry.reason for entry in difference.inconclusive]
