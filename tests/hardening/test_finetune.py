import pytest
import torch
import transformers
from toys import make_tiny_bert

import wordflip


@pytest.fixture(scope="module")
def directory(tmp_path_factory, reviews):
    """A real BERT that has learned the reviews, but none of the synonyms."""
    words = [*reviews.fillers, *reviews.swaps, "grand", "stellar", "dire", "woe", "##ful"]
    directory = tmp_path_factory.mktemp("bert")
    model, tokenizer = make_tiny_bert(directory, words, id2label={0: "NEG", 1: "POS"})
    data, optimizer = reviews(64), torch.optim.Adam(model.parameters(), 0.003)
    batch = tokenizer(data["text"], return_tensors="pt")
    targets = torch.tensor([label == "pos" for label in data["label"]]).long()
    for _ in range(200):
        if (loss := model(**batch, labels=targets).loss) < 0.15:
            break
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(directory)
    return directory


@pytest.mark.parametrize(
    "alone", [{"tying": 0, "learning_rate": 0.01}, {"learning_rate": 1e-9, "add_tokens": True}]
)
def test_tuning_and_tying_each_halve_a_fresh_attack(
    tmp_path, directory, reviews, fast_settings, alone
):
    train = reviews(1000)
    train["text"][0] += " film" * 40
    settings = {"test": reviews(200, seed=1), "round_rows": 20, **alone, **fast_settings}
    hardening = wordflip.harden(train, f"hf:{directory}", out=tmp_path, **settings)
    assert hardening.before.success_rate > 0.2
    assert hardening.after.success_rate <= hardening.before.success_rate / 2
    assert hardening.after.clean_accuracy == 1
    classify = transformers.pipeline("text-classification", str(tmp_path / "model"))
    texts = [f"the film was {word} and the plot was" for word in ("grand", "dire", "Woeful")]
    assert [answer["label"] for answer in classify(texts)] == ["POS", "NEG", "NEG"]


def test_a_degraded_model_is_rejected_even_without_test_rows(
    tmp_path, directory, reviews, fast_settings
):
    train = reviews(200)
    settings = {"rounds": 1, "round_rows": 5, "learning_rate": 1, **fast_settings}
    result = wordflip.harden(train, f"hf:{directory}", out=tmp_path, **settings)
    assert result.rejection and (result.before, result.rejected) == (None, None)
    load_model = transformers.AutoModelForSequenceClassification.from_pretrained
    assert torch.equal(*(load_model(path).classifier.weight for path in (directory, result.model)))


def test_a_model_in_memory_is_not_mutated(tmp_path, directory, reviews, fast_settings):
    classify = transformers.pipeline("text-classification", str(directory))
    weights = {name: value.clone() for name, value in classify.model.state_dict().items()}

    def wrap(model, texts):
        return [answer["label"] for answer in model(texts)]

    settings = {"rounds": 1, "tune_rows": 5, "wrap": wrap, **fast_settings}
    hardening = wordflip.harden(reviews(50), classify, out=tmp_path, **settings)
    assert (hardening.before, hardening.after) == (None, None) and not (
        tmp_path / "before"
    ).exists()
    assert (
        transformers.AutoTokenizer.from_pretrained(
            next(tmp_path.glob("rounds/1/model"), hardening.model)
        ).get_vocab()
        == classify.tokenizer.get_vocab()
    )
    assert classify.tokenizer.tokenize("woeful") == ["woe", "##ful"]
    assert all(torch.equal(now, weights[name]) for name, now in classify.model.state_dict().items())


def test_wrap_keeps_the_model_on_its_device(
    tmp_path, directory, reviews, fast_settings, monkeypatch
):
    monkeypatch.setattr("transformers.pipelines.base.is_torch_cuda_available", lambda: True)
    device_types = set()

    def wrap(classify, texts):
        device_types.add(classify.model.device.type)
        return [answer["label"] for answer in classify(texts)]

    settings = {"rounds": 1, "round_rows": 5, "tune_rows": 5, "wrap": wrap, **fast_settings}
    wordflip.harden(reviews(20), f"hf:{directory}", out=tmp_path, device="cpu", **settings)
    assert device_types == {"cpu"}
