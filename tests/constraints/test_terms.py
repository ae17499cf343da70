import pytest

from wordflip.candidates import load_candidates
from wordflip.constraints.natural import NaturalConstraint
from wordflip.constraints.natural.context_score import ContextScorer
from wordflip.languages import ENGLISH, Tokenizer
from wordflip.transformations.base import Dataset
from wordflip.transformations.substitution import Substitution

tokenize = Tokenizer(article_agreement=True)
PARCEL_ROWS = [f"where is the parcel that I sent on day {day}" for day in range(5)]


def get_options(content, rows=(), label=None, spec=None, profile="natural"):
    candidates = load_candidates(spec, ENGLISH, profile)
    constraint = NaturalConstraint(candidates.is_user_provided) if profile == "natural" else None
    substitution = Substitution(candidates, constraint, ["synonym"], ENGLISH)
    substitution.fit(Dataset([content, *rows], [label] * (1 + len(rows))))
    sites = substitution.propose_edits(tokenize(content))
    return {content[site.start : site.end]: site.options for site in sites}


def test_frequent_word_is_a_term_in_every_inflection():
    assert "packages" in get_options("I lost two parcels")["parcels"]
    assert "parcels" not in get_options("I lost two parcels", PARCEL_ROWS)


def test_repeated_row_does_not_make_a_term():
    assert "parcel" in get_options("I lost the parcel", ["I lost the parcel"] * 5)


def test_label_word_is_neither_replaced_nor_introduced():
    assert "parcel" not in get_options("I lost the parcel", label="LostParcels")
    assert "parcel" not in get_options("I lost the parcel", label="package_status")


def test_sentiment_word_is_not_a_term():
    rows = [f"a terrible and tedious book, part {part}" for part in range(5)]
    assert get_options("It was terrible. So tedious!", rows, "negative").keys() >= {
        "terrible",
        "tedious",
    }


def test_interchangeable_term_needs_both_words_in_the_data():
    films, movies = ([f"the {word}, part {n}" for n in range(5)] for word in ("film", "movie"))
    assert "film" not in get_options("I saw the film", films)
    assert get_options("I saw the film", films + movies)["film"] == ("movie",)


def test_users_table_and_paper_profile_replace_terms():
    content, table = "I lost the parcel", {"parcel": ["package"]}
    assert get_options(content, PARCEL_ROWS, "parcel", table) == {"parcel": ("package",)}
    assert "parcel" in get_options(content, PARCEL_ROWS, "parcel", profile="paper")


@pytest.mark.parametrize(
    ("allowed", "rejected", "word", "replacement"),
    [
        ("it was a swift transfer", "it was a SWIFT transfer", "swift", "quick"),
        ("they took a fee", "they charged a fee", "fee", "charge"),
        ("she earns a salary", "they paid me a salary", "salary", "pay"),
    ],
)
def test_acronyms_and_echoes_are_rejected(allowed, rejected, word, replacement):
    assert replacement in get_options(allowed)[word]
    assert replacement not in {new.lower() for o in get_options(rejected).values() for new in o}


def test_interchangeable_words_are_validated_without_the_model(monkeypatch):
    monkeypatch.delattr(ContextScorer, "compute_scores")
    assert NaturalConstraint().validate_flips([(tokenize("I saw the film"), {3: "movie"})]) == [
        None
    ]
