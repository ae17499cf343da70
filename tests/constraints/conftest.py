import pytest

from wordflip.candidates import load_candidates
from wordflip.constraints.natural import NaturalConstraint
from wordflip.languages import Tokenizer, choose_language


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDFLIP_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def filter_candidates():
    """Each word's candidates in one text, after the natural profile's lexical rules."""

    def collect(content, spec=None, **options):
        candidates = load_candidates(spec, choose_language(None, [content]), "natural")
        text = Tokenizer(article_agreement=True, **options)(content)
        options = candidates.get_options([text], [len(text)])
        [actual] = NaturalConstraint(candidates.is_user_provided).filter_options([text], options)
        return {
            text.words[position]: list(probabilities) for position, probabilities in actual.items()
        }

    return collect
