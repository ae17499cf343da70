"""The baselines' shared steps, and each baseline's specific step."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_row import Row, make_word_vectors, make_words, tokenize

from wordflip.errors import InputError
from wordflip.methods import load_method
from wordflip.methods.base import EXHAUSTED, MINIMAL, Corpus
from wordflip.methods.hlbb import cross_over, mutate
from wordflip.methods.hqa import HQA
from wordflip.methods.hygload import HyGload
from wordflip.methods.leapattack import LeapAttack
from wordflip.methods.limeattack import LimeAttack
from wordflip.methods.steps import random_edits, without
from wordflip.methods.steps.boundary import (
    find_initial_flip,
    find_shortest_prefix,
    get_full_sizes,
    get_ramp_sizes,
    maximize_similarity,
    revert_edits,
)
from wordflip.methods.steps.geometry import Geometry
from wordflip.methods.texthacker import TextHacker, WeightTable
from wordflip.methods.texthoaxer import TextHoaxer, decode_offsets
from wordflip.methods.viwhard import VIWHard
from wordflip.text import MASK

BASELINES = ["hlbb", "texthoaxer", "leapattack", "texthacker", "limeattack", "hygload", "hqa"]
fast_settings = settings(derandomize=True, max_examples=25, deadline=None)

# Candidates on an arc, each further from "good" than the last.
ARC = ["fine", "nice", "fair", "okay", "poor"]
ARC_VECTORS = {w: [np.cos(k * 0.3), np.sin(k * 0.3)] for k, w in enumerate(["good", *ARC])}


def make_arc_row(flipping, **settings):
    return Row("good", lambda e: e.get(0) in flipping, {0: ARC}, vectors=ARC_VECTORS, **settings)


def edit_all_positions(row):
    return random_edits(row.example, row.example.positions)


@fast_settings
@given(st.sets(st.integers(0, 11), min_size=1), st.integers(0, 11))
def test_vectorized_similarities_match_scalar_similarity(positions, index):
    example = Row(make_words(12), None).example
    geometry, edits = Geometry(example), random_edits(example, sorted(positions))
    undone = [example.similarity(without(edits, i)) for i in edits]
    swapped = [example.similarity({**edits, index: word}) for word in example.options[index]]
    assert geometry.score_reversions(edits) == pytest.approx(undone)
    assert geometry.score_substitutions(edits, index, example.options[index]) == pytest.approx(
        swapped
    )


def test_points_preserve_angles_and_offsets_map_to_nearest_word():
    example = make_arc_row([]).example
    geometry = Geometry(example)
    points, vectors = geometry.get_points(0), example.vectors(["good", *ARC])
    assert points @ points.T == pytest.approx(vectors @ vectors.T)
    offsets = np.outer([0.1, 0.9, 1.1], geometry.get_offset(0, "fair"))
    assert geometry.find_nearest_indices(0, offsets) == [0, 3, 3]


@pytest.mark.parametrize(
    ("sizes", "budget", "first"),
    [
        (get_ramp_sizes, 400, [1, 2, 3]),
        (get_ramp_sizes, 40, [4, 8, 12]),
        (get_full_sizes, 400, [40] * 3),
        (get_full_sizes, 3, [8, 6, 4]),
    ],
)
def test_initial_edit_counts_depend_on_budget(sizes, budget, first):
    row = Row(make_words(40), lambda edits: False, budget=budget)
    row.run(find_initial_flip(row.example, sizes(row.example)))
    assert [len(edits) for edits in row.queried[:3]] == first


@fast_settings
@given(st.sets(st.integers(0, 199), min_size=1, max_size=3))
def test_revert_edits_needs_fewer_queries_than_edits(needed):
    row = Row(make_words(200), lambda edits: needed <= set(edits), cap=3)
    assert set(row.run(revert_edits(Geometry(row.example), edit_all_positions(row)))) == needed
    assert row.query_count < 70


def test_find_shortest_prefix_uses_one_query_for_non_flip():
    row = Row(make_words(30), lambda edits: 11 in edits)
    assert list(row.run(find_shortest_prefix(edit_all_positions(row)))) == list(range(12))
    row = Row(make_words(30), lambda edits: False)
    assert row.run(find_shortest_prefix(edit_all_positions(row))) is None
    assert row.query_count == 1


def test_maximize_similarity_stops_at_most_similar_flip():
    row = make_arc_row(["nice", "fair", "poor"])
    row.run(maximize_similarity(row.example, {0: "poor"}))
    assert row.queried == [{0: "fine"}, {0: "nice"}]


@pytest.mark.parametrize("name", BASELINES)
def test_search_continues_after_flip_above_cap(name):
    row = Row(make_words(8), lambda e: {0, 1, 2} <= set(e) or e.get(7) == "wahz", cap=1, budget=600)
    assert row.run(load_method(name, {}).search(row.example)) == MINIMAL
    assert row.best.edits == {7: "wahz"}


@pytest.mark.parametrize("name", BASELINES)
def test_search_continues_after_rejected_word(name):
    row = Row(make_words(6), lambda e: e.get(0) == "waax" or {3, 4} <= set(e), budget=600)
    row.rejected_words = ["waax"]
    row.run(load_method(name, {}).search(row.example))
    assert set(row.best.edits) == {3, 4}


@pytest.mark.parametrize("name", BASELINES)
def test_search_is_exhausted_only_after_querying_every_edit_set(name):
    row = Row(make_words(3), lambda edits: False)
    assert row.run(load_method(name, {}).search(row.example)) == EXHAUSTED
    allowed = [e for e in row.queried if len(e) <= 2 and MASK not in e.values()]
    assert len(allowed) == 3 * 3 + 3 * 9


@pytest.mark.parametrize("name", [name for name in BASELINES if name != "limeattack"])
def test_search_finds_flip_when_budget_covers_all_edit_sets(name):
    row = Row(make_words(10), lambda edits: edits == {9: "wajz"}, cap=1, budget=35)
    row.run(load_method(name, {}).search(row.example))
    assert row.best


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [("hlbb", "population", 0), ("hygload", "neighbours", 10**9), ("texthoaxer", "noise", "nan")],
)
def test_out_of_range_setting_is_rejected(name, option, value):
    with pytest.raises(InputError, match=f"{option} of {name} must be above 0"):
        load_method(name, {option: value})


def test_hlbb_mutates_by_undoing_or_else_by_the_most_similar_flip():
    row = Row(make_words(3), lambda edits: 0 in edits)
    assert row.run(mutate(Geometry(row.example), {0: "waax", 1: "wabx"}, 1)) == {0: "waax"}
    row = make_arc_row(["nice", "fair", "okay", "poor"])
    assert row.run(mutate(Geometry(row.example), {0: "okay"}, 0)) == {0: "nice"}
    assert {0: "poor"} not in row.queried


def test_hlbb_crossover_can_join_the_undos_of_both_parents():
    example = Row(make_words(3), None).example
    children = [cross_over(example, {0: "a", 1: "b"}, {0: "a", 2: "c"}) for _ in range(50)]
    assert {tuple(child) for child in children} == {(0,), (0, 1), (0, 2), (0, 1, 2)}


def test_texthoaxer_decodes_the_longest_offsets_first_and_drops_short_ones():
    row = Row(make_words(4), lambda edits: len(edits) >= 2, cap=4)
    geometry = Geometry(row.example)
    scales = {0: 0.01, 1: 1, 2: 9, 3: 3}
    offsets = {i: k * geometry.get_offset(i, row.example.options[i][0]) for i, k in scales.items()}
    assert row.run(decode_offsets(geometry, offsets)) == {2: "wacx", 3: "wadx"}
    assert list(row.queried[0]) == [2, 3, 1]


@pytest.mark.parametrize("name", ["hlbb", "texthoaxer", "hygload", "hqa"])
def test_search_improves_similarity_of_initial_flip(name):
    options = {0: ARC, 1: ARC}
    row = Row("good good", lambda edits: len(edits) == 2, options, vectors=ARC_VECTORS, seed=5)
    row.run(load_method(name, {}).search(row.example))
    flips = [row.example.similarity(answer.edits) for answer in row.history if answer.valid]
    assert max(flips) > flips[0]


def test_texthoaxer_shrinks_the_scale_of_each_position():
    row = Row(make_words(2), lambda edits: len(edits) == 2)
    gammas = {0: 0.3, 1: 0.3}
    row.run(
        TextHoaxer(noise=0.01)._run_round(Geometry(row.example), edit_all_positions(row), gammas)
    )
    assert all(0 < gamma < 0.3 for gamma in gammas.values())


def test_leapattack_follows_gradient_and_keeps_word_without_one():
    row = make_arc_row(["fair", "okay", "poor"])
    assert row.run(LeapAttack().select_candidate(Geometry(row.example), {0: "fair"}, 0)) in (
        "okay",
        "poor",
    )
    row = make_arc_row(ARC)
    assert row.run(LeapAttack().select_candidate(Geometry(row.example), {0: "fair"}, 0)) == "fair"


@pytest.mark.parametrize("seed", range(4))
def test_hqa_steers_from_any_transition_word_to_a_more_similar_flip(seed):
    row = make_arc_row(ARC, seed=seed)
    word = row.run(HQA(samples=1).steer_word(Geometry(row.example), {0: "poor"}, 0))
    assert ARC.index(word) < max(1, ARC.index(row.queried[0][0]))


def test_hygload_perturbs_all_edits_and_discards_similar_neighbours():
    row = Row(make_words(12), None)
    edits = edit_all_positions(row)
    neighbours = list(
        HyGload(neighbours=40, noise=2).sample_neighbours(Geometry(row.example), edits)
    )
    assert len(neighbours) == len({frozenset(near.items()) for near in neighbours}) == 10
    assert all(len(edits.items() - near.items()) > 1 for near in neighbours)


def test_texthacker_learns_to_keep_required_edit():
    row = Row(make_words(6), lambda edits: edits.get(2) == "wacx")
    table = WeightTable(row.example, TextHacker(neighbourhood=2))
    edits = {i: candidates[0] for i, candidates in row.example.options.items()}
    for _ in range(60):
        row.run(table.run_local_step(edits))
    assert table.words[2, "wacx"] > 0 > table.words[2, "wac"]
    drawn = Counter(table.sample_unimportant(edits, 1)[0] for _ in range(300))
    assert drawn[2] < min(drawn[i] for i in (0, 1, 3, 4, 5)) / 2


def test_limeattack_ranks_by_masking_and_edits_the_top_word_first():
    row = Row(make_words(20), lambda edits: 13 in edits, budget=100)
    row.run(LimeAttack().search(row.example))
    assert row.example.notes["important"][0] == 13
    assert sorted(row.example.notes["important"]) == list(range(20))
    assert [list(edits) for edits in row.queried if MASK not in edits.values()] == [[13]]


def test_limeattack_leaves_a_long_text_enough_queries_to_reach_the_cap():
    row = Row(make_words(250), lambda edits: False, cap=25, budget=100)
    row.run(LimeAttack().search(row.example))
    sizes = [len(edits) for edits in row.queried if MASK not in edits.values()]
    assert len(sizes) == 50
    assert 20 <= max(sizes) <= 25


def make_viwhard_search(row, labelled):
    vectors = make_word_vectors({"great": [1.0], "superb": [1, 0.1]})
    corpus = Corpus({}, [(tokenize(text), label) for text, label in labelled], [], vectors, 0)
    method = VIWHard()
    return method.searcher(method.learn(None, [row.example], corpus), corpus)(row.example)


@pytest.mark.parametrize("classes", [2, 3])
def test_viwhard_starts_at_a_word_like_those_its_surrogate_relies_on(classes):
    cues = [("great", "kept"), ("awful", "flipped"), ("blank", "other")][:classes]
    labelled = [(f"the {word} was {cue}", y) for word in make_words(30).split() for cue, y in cues]
    row = Row("the waa was wab superb wac", lambda edits: 4 in edits)
    assert row.run(make_viwhard_search(row, labelled)) == MINIMAL
    assert row.query_count == 1


@pytest.mark.parametrize("labelled", [[], [("all one class", "kept")]])
def test_viwhard_searches_without_a_surrogate(labelled):
    row = Row(make_words(6), lambda edits: 4 in edits)
    assert row.run(make_viwhard_search(row, labelled)) == MINIMAL
