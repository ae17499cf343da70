"""Language identification and the editable fraction of rows."""

import json
from pathlib import Path

from benchmarks import datasets
from wordflip.languages.language import EVERYDAY_KINDS
from wordflip.settings import EditSettings
from wordflip.transformations import Dataset
from wordflip.transformations.loading import load_editor

RESULTS_FILE = Path(__file__).parent / "results/languages.json"


def propose_edits(inputs, labels):
    editor = load_editor(EditSettings(kinds=",".join(EVERYDAY_KINDS)), inputs, None)
    editor.fit(Dataset(inputs, labels))
    texts = list(map(editor.tokenize, inputs))
    return editor.find_edits(texts, list(map(len, texts)))


def measure_coverage(name):
    texts = propose_edits(*datasets.load_split(name, "test"))
    counts = {
        "identified": sum(text.language == datasets.get_language(name) for text in texts),
        "editable": sum(bool(text.options) for text in texts),
        # Whitespace and fillers fit any row, so count the rows with an edit inside a word too.
        "word_editable": sum(any(index < len(text) for index in text.options) for text in texts),
    }
    return {"rows": len(texts)} | {key: round(n / len(texts), 3) for key, n in counts.items()}


if __name__ == "__main__":
    names = [name for name in datasets.VARIATION if name.startswith(("sib200-", "xsid-"))]
    results = {"coverage": {name: measure_coverage(name) for name in names}}
    RESULTS_FILE.write_text(json.dumps(results, indent=1) + "\n")
