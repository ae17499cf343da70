import pytest
from toys import attack, make_keyword_victim, make_sentences

from wordflip import InputError, ModelError
from wordflip.victims import Victim

TEXTS = [f"{word} {text}" for word in ("xgreat", "xawful") for text in make_sentences(6, 5)]


def make_victim(yes, no):
    return lambda texts: [yes if "xgreat" in text else no for text in texts]


def make_labels(yes, no):
    return [yes] * 6 + [no] * 6


@pytest.mark.parametrize(
    ("data", "model"),
    [
        (("Positive", "negative "), ("POSITIVE", "NEGATIVE")),
        ((1, 0), ("LABEL_1", "LABEL_0")),
        ((1.0, 0.0), (True, False)),
        (("card lost", "Top-Up"), ("card_lost", "top_up")),
        (("1", "0"), ([0.1, 0.9], [2.0, -1.0])),
        (("1", "0"), (0.8, 0.3)),
        (("a", "b"), ({"a": 0.7, "b": 0.3}, {"label": "b", "score": 0.9})),
    ],
)
def test_labels_match_across_case_spacing_and_scores(data, model):
    assert attack(TEXTS, make_victim(*model), make_labels(*data)).summary.clean_accuracy == 1


@pytest.mark.parametrize(
    ("data", "model"),
    [(("good", "bad"), (1, 0)), ((2, 1), (1, 0)), (("pos", "negative"), ("pos", "neg"))],
)
def test_a_label_mismatch_lists_both_label_sets(data, model):
    with pytest.raises(InputError, match=rf"{data[1]}.*{model[1]}.*--label-map"):
        attack(TEXTS, make_victim(*model), make_labels(*data))


@pytest.mark.parametrize("label_map", ["good=1,bad=0", {1: "good", 0: "bad"}])
def test_a_label_map_works_in_both_directions_and_repeats_no_query(label_map, tmp_path):
    with pytest.raises(InputError):
        attack(TEXTS, make_victim(1, 0), make_labels("good", "bad"), out=tmp_path)
    run = attack(
        TEXTS, make_victim(1, 0), make_labels("good", "bad"), label_map=label_map, out=tmp_path
    )
    assert run.summary.clean_accuracy == 1


def test_a_model_with_one_label_is_diagnosed():
    with pytest.raises(ModelError, match="one label"):
        attack(TEXTS, make_keyword_victim(""), make_labels("pos", "neg"))
    assert "same label" in attack(TEXTS, make_keyword_victim("")).summary.warnings[0]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda texts: 1 / 0, "ZeroDivisionError"),
        (lambda texts: ["pos"], "1 labels for 12 texts"),
        (lambda texts: "pos", "returned a str"),
        (lambda texts: [-2.5] * len(texts), "Cannot read -2.5"),
    ],
)
def test_a_broken_model_is_diagnosed(model, message):
    with pytest.raises(ModelError, match=message):
        attack(TEXTS, model)


def test_an_abstention_is_no_flip():
    run = attack(["a great film"], lambda texts: ["pos" if "great" in t else None for t in texts])
    assert (run.summary.flipped, run.summary.abstentions) == (0, 3)


def predict_three_classes(texts):
    return ["a" if "great" in text else "b" if "awful" in text else "c" for text in texts]


@pytest.mark.parametrize("labels", [None, ["A", "B"]])
@pytest.mark.parametrize("target", ["b", "C"])
def test_from_and_to_label_restrict_the_search(labels, target):
    run = attack(
        ["great", "awful"],
        predict_three_classes,
        labels,
        from_label="A",
        to_label=target,
        classes="a,b,c",
    )
    assert [(r.row, r.adversarial_label) for r in run.results] == [(0, target.lower())]


def test_limit_samples_a_sorted_file():
    run = attack(
        [f"{word} {n}" for word in ("great", "awful") for n in range(500)],
        predict_three_classes,
        ["a"] * 500 + ["b"] * 500,
        limit=50,
    )
    rows = [result.row for result in run.results]
    assert (len(rows), rows) == (50, sorted(rows))
    assert {result.label for result in run.results} == {"a", "b"}


def test_the_suggested_label_map_matches_the_predictions():
    texts = [f"{word} film {n}" for word in ("good", "bad") for n in range(5)]
    with pytest.raises(InputError, match="--label-map 'so so=neg'"):
        attack(texts, make_keyword_victim("good"), ["pos"] * 5 + ["so so"] * 5)


def test_declared_classes_must_cover_the_data_even_where_the_model_abstains():
    class Partial(Victim):
        identity, classes = "partial", ("pos", "neg")

        def labels(self, inputs):
            return ["pos" if "good" in text else None for text in inputs]

    texts = [f"{word} film {n}" for word in ("good", "long") for n in range(5)]
    with pytest.raises(InputError, match="do not match"):
        attack(texts, Partial(), ["pos"] * 5 + ["neutral"] * 5)


def test_a_run_with_few_candidates_warns():
    texts, model = ["good film", "bad film", "dull film"], make_keyword_victim("good")
    [warning] = attack(texts, model, candidates={"film": ["movie"]}).summary.warnings
    assert "3 rows ran out of candidates" in warning
