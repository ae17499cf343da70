import pytest

from wordflip.candidates import Candidates, load_candidates
from wordflip.languages import Tokenizer, choose_language


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDFLIP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def get_candidates():
    """Each word's replacements in one text, from a spec or from loaded candidates."""

    def collect(spec, content, **options):
        if not isinstance(spec, Candidates):
            spec = load_candidates(spec, choose_language(None, [content]))
        text = Tokenizer(**options)(content)
        [actual] = spec.get_options([text], [len(text)])
        return {text.words[position]: candidates for position, candidates in actual.items()}

    return collect
