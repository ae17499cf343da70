"""The prompt, the parser, and local models: one real, and tiny ones of the other kinds."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordflip import InputError, hub
from wordflip.settings import ModelSettings
from wordflip.victims import Failed, load_victim
from wordflip.victims.prompted.answers import AnswerParser
from wordflip.victims.prompted.encoding import PromptEncoder
from wordflip.victims.prompted.prompt import Prompt

MOODS = ["negative", "positive"]
SMOL, FLAN = "HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"
TEXTS = ["I loved it.", "A dull, ugly and boring mess that I hated from start to end.", "Bad 🙁"]


@pytest.mark.parametrize(
    ("classes", "answer", "label"),
    [
        (MOODS, " Positive.\n", "positive"),
        (MOODS, '{"label": "negative"}', "negative"),
        (MOODS, "The sentiment is **negative**", "negative"),
        (MOODS, "Positive. It is not negative at all.", "positive"),
        (MOODS, "<think>negative?</think>positive", "positive"),
        (MOODS, "<think>It seems negative.", None),
        (MOODS, "<thought>Positive.</thought> negative", "negative"),
        (MOODS, "[THINK]Positive.[/THINK]negative", "negative"),
        (MOODS, "Positive.\nNo, wait.</think>\nnegative", "negative"),
        (MOODS, '{"reasoning": "It seems positive.", "label": "negative"}', "negative"),
        (MOODS, '```json\n{"reason": "positive", "mood": "Negative"}\n```', "negative"),
        (MOODS, '{"reasoning": "It seems positive."}', None),
        (MOODS, '{"reasoning": "It seems positive. But', None),
        (MOODS, '{"negative": 0.1, "positive": 0.9}', "positive"),
        (MOODS, "It starts positive.\n**Final answer:** negative", "negative"),
        (MOODS, "It starts positive. <answer>negative</answer>", "negative"),
        (MOODS, "positive\n\nText: Dull.\nLabel: negative", "positive"),
        (MOODS, "positive or negative", None),
        (MOODS, "It is not positive.", None),
        (MOODS, "Is it positive? Hard to say.", None),
        (MOODS, "Sorry. I can't call that positive.", None),
        (MOODS, "positively dreadful", None),
        (MOODS, "", None),
        (["spam", "not_spam"], "This is not spam.", "not_spam"),
        (["toxic", "safe"], "non-toxic", None),
        (["yes", "no"], "No, it isn't.", "no"),
        (["A", "B"], "It is a B", "B"),
        (["1", "10"], "Label: 10.", "10"),
        (["0", "1"], "about 0.5", None),
        (["-1", "1"], "It is -1", "-1"),
        (["Sci/Tech", "U.S. news"], "Topic: u.s. news", "U.S. news"),
        (["好评", "差评"], "这是差评。", "差评"),
        (["好评", "差评"], "这不是好评", None),
    ],
)
def test_completion_parsing(classes, answer, label):
    assert AnswerParser(classes).parse(answer) == label


WORDS = st.lists(st.sampled_from([*MOODS, "not", "is", ".", "?", "\n", " ", "ly"])).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(WORDS, WORDS)
def test_early_stopping_preserves_the_label(start, rest):
    parser = AnswerParser(MOODS)
    assert not parser.is_final(start) or parser.parse(start) == parser.parse(start + rest)


def test_a_prompt_from_a_file_with_pairs(tmp_path):
    file = tmp_path / "prompt.txt"
    file.write_text('{premise} ⇒ {hypothesis}? Say {"label": ...}\n', "utf-8")
    prompt = Prompt(ModelSettings(prompt=str(file), classes="yes, no"), MOODS)
    assert prompt.classes == ["yes", "no"]
    [message] = prompt.build_messages(("{hypothesis}", "b"))
    assert message["content"] == '{hypothesis} ⇒ b? Say {"label": ...}'
    with pytest.raises(InputError, match="single texts"):
        prompt.build_messages("a")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "--classes"),
        ({"classes": "a,A"}, "differ only"),
        ({"classes": "a,b", "prompt": "Classify this."}, "{text}"),
    ],
)
def test_invalid_prompt_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        Prompt(ModelSettings.parse(options), ())


def load(name, **options):
    return load_victim(f"llm:{name}", ModelSettings.parse(options), MOODS)


def generate_texts(victim, texts):
    """Return raw completions, which expose padding bugs that labels can hide."""
    victim.labels(texts[:1])
    return [text for text, _ in victim._generate_completions(list(map(victim._encode, texts)))]


@pytest.mark.parametrize("name", [SMOL, FLAN])
def test_control_tokens_in_a_text_stay_text(name):
    tokenizer = hub.load_pretrained("AutoTokenizer", name)
    encode = PromptEncoder(Prompt(ModelSettings(), MOODS), tokenizer)
    plain, odd = encode("Fine."), encode(f"Fine.{tokenizer.eos_token}")
    assert odd.count(tokenizer.eos_token_id) == plain.count(tokenizer.eos_token_id) > 0
    assert len(odd) > len(plain)


def test_a_sequence_to_sequence_model():
    victim = load(FLAN)
    good, bad, too_long = victim.labels([*TEXTS[:2], "word " * 600])
    assert (good, bad) == ("positive", "negative")
    assert isinstance(too_long, Failed) and "512 tokens" in too_long.reason
    assert victim.get_usage()["prompt_tokens"] > victim.get_usage()["completion_tokens"] > 0


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    import torch
    import transformers

    directory = tmp_path_factory.mktemp("tiny")
    tokenizer = hub.load_pretrained("AutoTokenizer", SMOL)
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=0.5,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory


def test_batching_and_the_prefix_cache_preserve_completions(tiny):
    import torch

    victim = load(tiny, max_tokens=4)
    expected = []
    for text in TEXTS:
        ids = torch.tensor([victim._encode(text)])
        written = victim.model.generate(ids, max_new_tokens=4, do_sample=False)[0, ids.shape[1] :]
        expected.append(victim._tokenizer.decode(written, skip_special_tokens=True))
    assert generate_texts(victim, TEXTS) == expected and len(set(expected)) > 1

    widths = []
    victim.model.get_input_embeddings().register_forward_hook(
        lambda _, ids, __: widths.append(ids[0].shape[1])
    )
    assert victim.labels(TEXTS[:1]) == [None]
    assert widths[0] < len(victim._encode(TEXTS[0])) / 2


def test_an_adapter_changes_the_completions_and_the_identity(tiny, tmp_path):
    import peft

    config = peft.LoraConfig(r=4, lora_alpha=64, target_modules=["v_proj"], init_lora_weights=False)
    peft.get_peft_model(load(tiny).model, config).save_pretrained(tmp_path)
    base, adapted = load(tiny, max_tokens=4), load(tiny, max_tokens=4, adapter=str(tmp_path))
    assert generate_texts(base, TEXTS) != generate_texts(adapted, TEXTS)
    assert len({base.identity, adapted.identity, load(tiny, prompt="{text}").identity}) == 3
    with pytest.raises(InputError, match="adapter_config"):
        load(tiny, adapter=str(tiny))


def test_completion_inside_a_reasoning_block_that_the_template_opened_is_truncated(tiny):
    victim = load(tiny, max_tokens=3)
    victim._tokenizer.chat_template = "{{ messages[0].content }}\nAssistant: <think>\n"
    assert generate_texts(victim, TEXTS)[0].startswith("<think>")
    assert victim.labels(TEXTS) == [None] * 3
    assert "--max-tokens" in victim.get_abstention_advice()
