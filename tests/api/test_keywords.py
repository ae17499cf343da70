import runpy
from pathlib import Path

from wordflip.settings import Settings
from wordflip.settings.keywords import Keywords


def test_generated_keyword_types_are_current():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/generate_keywords.py"))
    actual = script["OUTPUT_PATH"].read_text("utf-8")
    assert actual == script["generate_source"](), "Run scripts/generate_keywords.py."
    assert Keywords.__optional_keys__ == Settings.model_fields.keys()
