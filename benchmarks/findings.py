"""Whether findings recover planted faults, and whether their rates hold on unseen rows."""

import json
import random
import re
from collections import Counter
from pathlib import Path
from statistics import fmean

import wordflip
from benchmarks import datasets, victims
from wordflip.edits import apply_edits
from wordflip.languages import ENGLISH
from wordflip.languages.language import EVERYDAY_KINDS
from wordflip.settings import EditSettings
from wordflip.transformations import Dataset
from wordflip.transformations.loading import load_editor
from wordflip.transformations.typo import generate_typos

RESULTS_FILE = Path(__file__).parent / "results/findings.json"
DATASETS = ("atis", "curekart", "sst2", "mr")
ROW_COUNT, MAX_UNSEEN_ROW_COUNT, PLANTING_COUNT = 300, 1500, 6
KINDS = ",".join(EVERYDAY_KINDS)
# For each fault: its kind, a pattern in the edited text, and a pattern in the finding's title.
FAULTS = [
    ("filler", r"(?i)^hi, ", r"(?i)“hi,”"),
    ("filler", r"(?i)sent from my phone", r"(?i)sent from my phone"),
    ("case", r"^[^a-z]+$", r"upper case"),
    ("spacing", r"\xa0", r"non-breaking"),
    ("spacing", r"\n$", r"⏎"),
    ("chat", r"\bpl[sz]\b", r"“please”"),
    ("punctuation", r"\?$", r"“\?”"),
    *(
        ("typo", rf"\b({'|'.join(generate_typos(word, ENGLISH))})\b", f"“{word}”")
        for word in ("morning", "between", "show")
    ),
]


def attack(texts, labels, predict):
    return wordflip.attack(texts, predict, labels, kinds=KINDS, similarity=False)


def measure_planting(seed):
    """Add three faults of different kinds to a TF-IDF victim, which has faults of its own."""
    shuffled = random.Random(seed).sample(FAULTS, len(FAULTS))
    faults = list({fault[0]: fault for fault in shuffled}.values())[:3]
    texts, labels = datasets.load_split("atis", "train", ROW_COUNT * (seed + 1))
    texts, labels = texts[-ROW_COUNT:], labels[-ROW_COUNT:]
    predict = victims.load_predictor("tfidf", "atis")
    first, second = (label for label, _ in Counter(labels).most_common(2))

    def apply_faults(text, label):
        if not any(re.search(pattern, text) for _, pattern, _ in faults):
            return label
        return second if label == first else first

    run = attack(
        texts, labels, lambda batch: list(map(apply_faults, batch, predict(batch), strict=True))
    )
    findings = run.summary.findings
    ranks = {
        title: next(
            (n for n, f in enumerate(findings, 1) if f.kind == kind and re.search(title, f.title)),
            None,
        )
        for kind, _, title in faults
    }
    return {"ranks": ranks, "titles": [finding.title for finding in findings[:5]]}


def measure_unseen_rates(findings, texts, labels, predict):
    """Return each finding's mean flip rate over all its edits of the rows predicted correctly."""
    editor = load_editor(EditSettings(kinds=",".join({f.kind for f in findings})), texts, None)
    editor.fit(Dataset(texts, labels))
    rows = [
        (t, y) for t, y, p in zip(texts, labels, predict(texts), strict=True) if str(y) == str(p)
    ]
    tokenized = [editor.tokenize(text) for text, _ in rows]
    edited = editor.find_edits(tokenized, list(map(len, tokenized)))
    rates, rng = {}, random.Random(0)
    for finding in findings:
        items, row_labels = [], []
        for (text, label), editable in zip(rows, edited, strict=True):
            sites = editable.group_options_by_kind().get(finding.kind, ())
            edits = [editable.describe({i: o})[0] for i, options in sites for o in options]
            if matches := [e for e in edits if finding.rule.matches(e, str(label), text)]:
                items += [apply_edits(text, [edit]) for edit in rng.choices(matches, k=4)]
                row_labels += [str(label)] * 4
        rates[finding.key] = [str(p) != y for p, y in zip(predict(items), row_labels, strict=True)]
    return {key: fmean(flips) if flips else None for key, flips in rates.items()}


def measure_dataset(name):
    texts, labels = datasets.load_split(name, "test", ROW_COUNT + MAX_UNSEEN_ROW_COUNT)
    rows = random.Random(1).sample(range(len(texts)), len(texts))
    texts, labels = [texts[row] for row in rows], [labels[row] for row in rows]
    predict = victims.load_predictor("tfidf", name)
    run = attack(texts[:ROW_COUNT], labels[:ROW_COUNT], predict)
    findings = run.summary.findings
    rates = measure_unseen_rates(findings[:5], texts[ROW_COUNT:], labels[ROW_COUNT:], predict)
    covered = {row for finding in findings[:10] for row in finding.flipped_rows}
    return {
        "flipped_rows": run.summary.flipped,
        "covered_by_top_ten": len(covered),
        "queries_per_row": round(run.summary.queries / run.summary.attacked, 1),
        "unseen_rows": len(texts) - ROW_COUNT,
        "findings": [
            {
                "title": f.title,
                "interval": [round(end, 4) for end in f.interval],
                "unseen_rate": rate and round(rate, 4),
                "is_within": rate is not None and f.interval[0] <= rate <= f.interval[1],
            }
            for f in findings[:5]
            for rate in [rates[f.key]]
        ],
    }


def main():
    results = {
        "plantings": [measure_planting(seed) for seed in range(PLANTING_COUNT)],
        "datasets": {name: measure_dataset(name) for name in DATASETS},
    }
    RESULTS_FILE.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
