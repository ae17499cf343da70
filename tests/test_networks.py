import numpy as np
import pytest
import torch
import transformers

from wordflip import InputError
from wordflip.constraints.encoder import Encoder
from wordflip.constraints.natural import context_score, entailment
from wordflip.languages import CHINESE, ENGLISH
from wordflip.networks import Bert, Deberta, DistilBert
from wordflip.networks.checkpoint import MappedWeights, download_file

TEXTS = ["A quiet, modest film.", "ok", "Naïve café ☃ 好吃 unbelievably", "So it is dull, too."]
# "cpu" selects NumPy. Any other device selects torch, which is the code path of a GPU.
DEVICES = ["cpu", "cpu:0"]


def run_reference(auto_class, repository, *columns):
    model = getattr(transformers, auto_class).from_pretrained(repository).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    batch = tokenizer(*columns, padding=True, return_tensors="pt")
    with torch.inference_mode():
        return model(**batch), batch["attention_mask"]


def encode_texts(network):
    return [network.add_special_tokens(ids) for ids in network.tokenize(TEXTS)]


@pytest.mark.parametrize("language", [ENGLISH, CHINESE], ids=lambda language: language.name)
def test_sentence_encoder_matches_transformers(language):
    output, mask = run_reference("AutoModel", language.encoder, TEXTS)
    expected = (output.last_hidden_state * mask[..., None]).sum(1).numpy()
    for device in DEVICES:
        network = Encoder(language.encoder, device).network
        actual = network.to_numpy(network.encode(encode_texts(network)))
        assert np.abs(actual - expected).max() < 0.01


def test_masked_language_model_matches_transformers():
    output, _ = run_reference("AutoModelForMaskedLM", context_score.MODEL, TEXTS)
    indices = [3, 1, 2, 4]
    expected = output.logits[range(4), indices].log_softmax(-1).numpy()
    for device in DEVICES:
        network = DistilBert(context_score.MODEL, device)
        assert np.abs(network.predict_masks(encode_texts(network), indices) - expected).max() < 0.01


def test_entailment_model_matches_transformers():
    others = [*TEXTS[1:], "It is boring as well."]
    output, _ = run_reference("AutoModelForSequenceClassification", entailment.MODEL, TEXTS, others)
    for device in DEVICES:
        network = Deberta(entailment.MODEL, device)
        pairs = list(zip(network.tokenize(TEXTS), network.tokenize(others), strict=True))
        assert (
            np.abs(network.classify_pairs(pairs) - output.logits.softmax(-1).numpy()).max() < 0.002
        )


def test_unknown_device_is_refused_before_any_download():
    with pytest.raises(InputError, match=r"'abacus'.*--device cpu"):
        Bert("no/such-model", "abacus")


def test_failed_download_names_the_file(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"Cannot download absent\.json of distilbert/"):
        download_file(context_score.MODEL, "absent.json")


def test_truncated_weights_are_reported_as_damaged(tmp_path):
    with download_file(context_score.MODEL, "model.safetensors").open("rb") as file:
        (tmp_path / "model.safetensors").write_bytes(file.read(100_000))
    with pytest.raises(InputError, match=r"model\.safetensors is damaged"):
        MappedWeights(tmp_path / "model.safetensors")
