"""The detector against TF-IDF victims: python -m benchmarks.detect [CELL ...]

It is fitted on an attack on the first 70% of the rows, and tested on separate attacks on the rest.
"""

import sys
import time

import wordflip
from benchmarks import cells, datasets, victims
from wordflip.detection.fitting import build_case, evaluate_detector
from wordflip.detection.lexicon import hash_text
from wordflip.detection.model import extract_words

DEFAULT_KINDS = {"budget": 40}
FILTER_KINDS = {"budget": 20, "kinds": "disguise,padding", "to_label": "positive"}
PAPER = {"profile": "paper"}
# Data, rows, the attack's settings, and the tests beside a fresh attack of the same kind.
CELLS = {
    "sst2-default": ("sst2", 600, DEFAULT_KINDS, ()),
    "sst2-filter": ("sst2", 1000, FILTER_KINDS, ()),
    "amazon-filter": ("amazon", 600, FILTER_KINDS, ()),
    "yelp-paper": ("yelp", 300, PAPER, ("aware",)),
}


def run_cell(name):
    data, rows, own_settings, tests = CELLS[name]
    texts, labels = datasets.load_split(data, "test", rows)
    cut = rows * 7 // 10
    table = cells.load_candidate_table(data) if own_settings is PAPER else None

    def attack(part, **settings):
        settings = {"candidates": table, "similarity": False, **own_settings, **settings}
        model = victims.get_model_spec("tfidf", data)
        return wordflip.attack(texts[part], model, labels[part], **settings)

    start = time.process_time()
    fitted_on = attack(slice(cut))
    detector = wordflip.detect.fit(fitted_on)
    for test in ("bayes", *tests):
        settings = create_adaptive_settings(detector, table) if test == "aware" else {}
        run = attack(slice(cut, None), **settings)
        cases = [build_case(row, row.flips) for row in run.results if extract_words(row.text)]
        metrics = evaluate_detector(detector, cases)
        record = {
            "fitted_on": {"rows": cut, "flips": fitted_on.summary.flipped},
            "attacked": run.summary.attacked,
            "success_rate": run.summary.success_rate,
            "unflagged_success_rate": run.summary.success_rate * (1 - metrics.flagged_flips),
            **metrics.model_dump(),
            "cpu_seconds": round(time.process_time() - start),
        }
        start = time.process_time()
        cells.save_record("detect", f"{name}:{test}", record)


def create_adaptive_settings(detector, table):
    """Return the settings of an adaptive attack, which counts only unflagged flips.

    It also uses only replacements that the detector saw in clean texts more often than in edits.
    """
    lexicon = detector.lexicon

    def is_suspicious(word):
        clean = sum(words.get(hash_text(word), 0) for words in lexicon.words.values())
        return sum(lexicon.swaps.get(hash_text(word), {}).values()) >= clean

    def is_unflagged(original, edited):
        return detector.score([edited])[0] <= detector.threshold

    filtered = {
        word: [other for other in pool if not is_suspicious(other)] for word, pool in table.items()
    }
    return {"candidates": filtered, "check": is_unflagged}


if __name__ == "__main__":
    for name in sys.argv[1:] or CELLS:
        run_cell(name)
