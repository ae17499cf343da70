import random

import pytest
from toys import RecordingVictim, attack, linear, make_keyword_victim, make_sentences


def add_noise(model, rate, after=0):
    """Invert predictions with probability `rate`, from query number `after` on."""
    rng, asked = random.Random(0), []

    def predict(texts):
        asked.extend(texts)
        chance = rate * (len(asked) > after)
        other = {"pos": "neg", "neg": "pos"}
        return [other[label] if rng.random() < chance else label for label in model(texts)]

    return RecordingVictim(predict)


@pytest.mark.parametrize("method", ["random", "pivot", "bayes"])
@pytest.mark.parametrize(("rate", "after"), [(0.2, 0), (0.1, 0), (0.02, 50)])
def test_attack_reports_zero_flips_for_random_label_noise(method, rate, after):
    model = add_noise(make_keyword_victim(""), rate, after)
    # Enough rows that even rare noise falls on some query within the cap.
    run = attack(make_sentences(80, 30), model, method=method, budget=60)
    assert (run.summary.noisy, run.summary.flipped, run.summary.rejections) == (True, 0, 0)
    assert run.summary.attacked >= 40
    assert all(result.queries <= 60 for result in run.results)
    assert len(model.seen) == run.summary.model_calls
    assert run.summary.model_calls <= run.summary.queries + run.summary.setup_queries


@pytest.mark.parametrize("method", ["random", "bayes"])
def test_real_flips_are_still_found(method):
    texts = make_sentences(20, 30)
    run = attack(texts, add_noise(linear, 0.1), method=method)
    assert run.summary.flipped >= 0.7 * attack(texts, method=method).summary.flipped
    for flip in run.flips:
        assert linear([flip.text, flip.adversarial]) == [flip.label, flip.adversarial_label]


@pytest.mark.parametrize("after", [0, 60])
def test_repeats_stay_within_the_total_budget(after):
    model = add_noise(linear, 0.2, after)
    assert attack(make_sentences(20, 30), model, total_budget=400).summary.noisy
    assert len(model.seen) <= 400


def test_a_deterministic_model_gets_few_repeated_queries():
    summary = attack(make_sentences(100, 10)).summary
    # Each flip and its original are confirmed alone, which includes the 8 repeats of flips.
    assert (summary.noisy, summary.setup_queries) == (False, 100 + 16 + 2 * summary.flipped)
