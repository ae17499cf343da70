"""Train an intent classifier on a spreadsheet export, and test it on rows that it has not seen.

python examples/intents.py runs/intents
"""

import sys
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import wordflip

here = Path(__file__).parent
tickets = wordflip.load_rows(here / "tickets.csv")
texts, intents = tickets.inputs, tickets.labels
model = make_pipeline(TfidfVectorizer(), LogisticRegression(alpha=0.1)).fit(
    texts[:24], intents[:24]
)

# The built-in thesaurus is general English, so add the words that your own customers use.
candidates = f"default,table:{here / 'synonyms.tsv'}"
run = wordflip.attack(texts[24:], model, intents[24:], candidates=candidates, out=sys.argv[1])
print(run)
for flip in run.flips:
    print(f"{flip.label} -> {flip.adversarial_label}: {flip.adversarial}")
print(f"The report is {run.folder / 'report.html'}")
