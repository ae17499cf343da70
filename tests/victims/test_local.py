import shutil
import sys

import joblib
import numpy as np
import pytest
import torch
import transformers
from huggingface_hub.utils import are_progress_bars_disabled
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from toys import WORDS, attack, linear, make_sentences, make_tiny_bert

from wordflip import InputError, ModelError
from wordflip.settings import ModelSettings
from wordflip.victims import load_victim
from wordflip.victims.huggingface import HuggingFaceVictim, prune_last_layer

TEXTS = make_sentences(10, 12)
needs_onnx = pytest.mark.skipif(sys.version_info >= (3, 15), reason="onnxruntime has no build")


def test_a_pipeline_works_as_an_object_or_a_file(tmp_path):
    train = make_sentences(300, 12, seed=1)
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(train, linear(train))
    joblib.dump(pipeline, tmp_path / "model.joblib")
    run = attack(TEXTS, pipeline)
    assert run.results == attack(TEXTS, f"sklearn:{tmp_path / 'model.joblib'}").results
    again = pipeline.predict([flip.adversarial for flip in run.flips])
    assert list(again) == [flip.adversarial_label for flip in run.flips] != []
    with pytest.raises(InputError, match="none of the model's labels: neg, pos"):
        attack(TEXTS, pipeline, to_label="neutral")


def test_a_file_that_is_no_pipeline_is_reported(tmp_path):
    (tmp_path / "model.joblib").write_text("not a pickle")
    with pytest.raises(InputError, match=r"joblib\.dump"):
        attack(TEXTS, f"sklearn:{tmp_path / 'model.joblib'}")


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    model_directory, names = tmp_path_factory.mktemp("bert"), {0: "red", 1: "green", 2: "blue"}
    make_tiny_bert(model_directory, WORDS, initializer_range=0.5, id2label=names)[
        0
    ].save_pretrained(model_directory)
    return model_directory


def test_a_transformer_works_from_a_directory_an_object_or_a_pipeline(model_directory):
    pipeline = transformers.pipeline("text-classification", str(model_directory))
    run = attack(TEXTS, f"hf:{model_directory}")
    again = [answer["label"] for answer in pipeline([flip.adversarial for flip in run.flips])]
    assert again == [flip.adversarial_label for flip in run.flips] != []
    pipeline.model.train()
    for model in (pipeline, pipeline.model, (pipeline.model, pipeline.tokenizer)):
        assert attack(TEXTS, model, batch_size=3).results == run.results
    assert pipeline.model.training


@pytest.mark.parametrize("kind", ["bert", "distilbert", "electra", "roberta", "xlm-roberta"])
def test_last_layer_pruning_preserves_logits(kind):
    torch.manual_seed(0)
    sizes = {"vocab_size": 20, "hidden_size": 24, "num_hidden_layers": 2, "initializer_range": 0.3}
    config = transformers.AutoConfig.for_model(kind, **sizes)
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    batch = torch.randint(2, 20, (3, 6)), torch.arange(6) < torch.tensor([[6], [4], [2]])
    expected_logits = model(*batch).logits
    prune_last_layer(model)
    assert model.base_model(*batch).last_hidden_state.shape[1] == 1
    assert torch.allclose(model(*batch).logits, expected_logits, atol=1e-4)


def test_numbers_in_the_data_index_a_transformers_labels(model_directory):
    names = [result.label for result in attack(TEXTS, f"hf:{model_directory}", budget=1).results]
    numbers = [["red", "green", "blue"].index(name) for name in names]
    assert attack(TEXTS, f"hf:{model_directory}", numbers, budget=1).summary.clean_accuracy == 1


def test_truncated_words_are_not_queried(model_directory):
    texts = ["unknown " * 13 + "good " + text for text in make_sentences(2, 40)]
    pairs = [("good film", "unknown " * 10 + "good " + text) for text in make_sentences(2, 40)]
    for rows in (texts, pairs):
        assert all(
            0 < result.queries <= 3 for result in attack(rows, f"hf:{model_directory}").results
        )


def test_a_model_without_a_trained_head_is_rejected(model_directory, tmp_path):
    transformers.AutoModel.from_pretrained(model_directory).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="not a trained classifier"):
        attack(TEXTS, f"hf:{tmp_path}")


@needs_onnx
def test_an_onnx_export_gives_the_same_run(model_directory):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        model_directory, attn_implementation="eager"
    )
    names = ["input_ids", "attention_mask"]
    torch.onnx.export(
        model,
        (torch.tensor([[2, 5, 3, 0]] * 2), torch.tensor([[1, 1, 1, 0]] * 2)),
        model_directory / "model.onnx",
        input_names=names,
        dynamic_shapes={name: dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC) for name in names},
    )
    assert (
        attack(TEXTS, f"onnx:{model_directory}").results
        == attack(TEXTS, f"hf:{model_directory}").results
    )


def save_classifier(directory, tokenizer_directory, model_type, **options):
    sizes = {"vocab_size": 40, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        model_type, **sizes, initializer_range=0.5, **options
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    model.save_pretrained(directory)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_directory)
    tokenizer.padding_side = "right" if model_type == "roberta" else "left"
    tokenizer.model_input_names = ["input_ids", "attention_mask"]
    tokenizer.save_pretrained(directory)
    return model, tokenizer


def load(spec, **options):
    return load_victim(spec, ModelSettings(**options))


@pytest.mark.parametrize(
    ("model_type", "options", "max_length"),
    [
        ("gpt2", {"pad_token_id": 0, "n_positions": 30}, 30),
        ("gpt2", {"n_positions": 30}, 30),
        ("roberta", {"max_position_embeddings": 32}, 30),
        ("xlnet", {"d_inner": 16, "d_head": 8}, None),
    ],
)
def test_batched_labels_equal_single_text_labels(
    model_directory, tmp_path, model_type, options, max_length
):
    model, tokenizer = save_classifier(
        tmp_path, model_directory, model_type, num_labels=5, **options
    )
    texts = [text for length in (2, 3, 5, 8, 60) for text in make_sentences(4, length, seed=length)]
    limit = {"truncation": bool(max_length), "max_length": max_length}
    logits = [model(torch.tensor([tokenizer.encode(text, **limit)])).logits for text in texts]
    expected = [f"LABEL_{row.argmax()}" for row in logits]
    victim = HuggingFaceVictim(model, tokenizer)
    assert victim.labels(texts) == expected and len(set(expected)) > 1
    assert victim.batch_invariant
    assert not HuggingFaceVictim(model.bfloat16(), tokenizer).batch_invariant


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_labels": 1}, "threshold"),
        ({"num_labels": 3, "problem_type": "regression"}, "regression"),
    ],
)
def test_regression_heads_are_rejected(tmp_path, options, message):
    with pytest.raises(ModelError, match=message):
        load(make_tiny_bert(tmp_path, WORDS, **options))


def test_multi_label_head_gives_the_labels_above_a_probability_of_one_half(tmp_path):
    options = {"num_labels": 3, "problem_type": "multi_label_classification"}
    model, tokenizer = make_tiny_bert(tmp_path, WORDS, **options)
    model.classifier.weight.data.zero_()
    for biases, expected in [([0.1, -0.1, 2], ["LABEL_0", "LABEL_2"]), ([-1, -2, -3], [])]:
        model.classifier.bias.data = torch.tensor(biases, dtype=torch.float32)
        assert load((model, tokenizer)).labels([WORDS[0]]) == [expected]


@pytest.mark.parametrize("model_type", ["bert", "roberta", "gpt2", "xlm-roberta"])
def test_directory_without_a_tokenizer_is_rejected(model_directory, tmp_path, model_type):
    save_classifier(tmp_path / "complete", model_directory, model_type)[0].save_pretrained(tmp_path)
    with pytest.raises(InputError, match="tokenizer"):
        load(f"hf:{tmp_path}")


def test_three_class_lora_adapter_loads_on_a_two_class_base(tmp_path):
    import peft

    base = tmp_path / "base"
    base.mkdir()
    encoder, tokenizer = make_tiny_bert(base, WORDS, initializer_range=0.5)
    encoder.bert.save_pretrained(base)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base, num_labels=3)
    config = peft.LoraConfig(task_type="SEQ_CLS", r=2, init_lora_weights=False)
    model = peft.get_peft_model(model, config)
    model.save_pretrained(tmp_path / "adapter")
    victim = load(f"hf:{tmp_path / 'adapter'}")
    assert len(victim.classes) == 3
    assert victim.labels(TEXTS) == load((model, tokenizer)).labels(TEXTS)


def test_torch_outputs_of_a_function_are_parsed(model_directory):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(model_directory)
    batch = transformers.AutoTokenizer.from_pretrained(model_directory)(TEXTS, return_tensors="pt")
    output = model(**batch)
    expected = [str(index) for index in output.logits.argmax(1).tolist()]
    for value in (output, output.logits, output.logits.argmax(1), list(output.logits)):
        assert load(lambda _, value=value: value).labels(TEXTS) == expected


def test_loading_hides_weight_progress_and_keeps_download_progress(model_directory, capfd):
    load(f"hf:{model_directory}")
    assert not capfd.readouterr().err and not are_progress_bars_disabled()


def save_onnx_model(directory, source_directory, output_name, pooled=True, quantized=False):
    """Save a bag of embeddings with the three-class config and tokenizer of `source_directory`."""
    from onnx import TensorProto, helper, numpy_helper

    for file in source_directory.glob("*.json"):
        shutil.copy(file, directory)
    weights = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
    nodes = [helper.make_node("Gather", ["weights", "input_ids"], ["states"])]
    states = "states"
    if quantized:
        parts = ["integers", "scale", "zero"]
        nodes.append(helper.make_node("DynamicQuantizeLinear", [states], parts))
        nodes.append(helper.make_node("DequantizeLinear", parts, [states := "rounded"]))
    reduction = {"axes": [1], "keepdims": int(not pooled)}
    nodes.append(helper.make_node("ReduceMean", [states], [output_name], **reduction))
    graph = helper.make_graph(
        nodes,
        "classifier",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "length"])],
        [helper.make_tensor_value_info(output_name, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    (directory / "model.onnx").write_bytes(model.SerializeToString())
    return f"onnx:{directory}"


@pytest.mark.parametrize("quantized", [False, True])
@needs_onnx
def test_onnx_labels_do_not_depend_on_the_batch(model_directory, tmp_path, quantized):
    victim = load(
        save_onnx_model(tmp_path, model_directory, "logits", quantized=quantized), device="cpu"
    )
    texts = [text for length in (2, 3, 9) for text in make_sentences(100, length)]
    assert victim.labels(texts) == [victim.labels([text])[0] for text in texts]
    assert victim.batch_invariant


@needs_onnx
def test_onnx_model_without_a_head_or_its_device_is_rejected(model_directory, tmp_path):
    with pytest.raises(InputError, match="no classification head"):
        load(save_onnx_model(tmp_path, model_directory, "last_hidden_state", pooled=False))
    spec = save_onnx_model(tmp_path, model_directory, "output", pooled=False)
    with pytest.raises(ModelError, match="classification head"):
        load(spec).labels(TEXTS)
    with pytest.raises(InputError, match="--device mps"):
        load(spec, device="mps")
