"""The weights of the masked language model's fit, from labelled edits to training rows."""

from functools import cache

from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from benchmarks import datasets
from benchmarks.audit.report import read_jsonl
from wordflip.constraints.natural.context_score import ContextScorer
from wordflip.constraints.natural.window import extract_window
from wordflip.languages import Tokenizer


def fit_weights(results):
    labelled, load = read_jsonl(results / "audit-tuning.jsonl"), cache(datasets.load_split)
    swaps = []
    for line in labelled:
        text = Tokenizer(article_agreement=True)(load(line["set"], "train")[0][line["row"]])
        [edit] = line["edits"]
        position = [token.end for token in text.tokens].index(edit["end"])
        has_article = edit["start"] < text.tokens[position].start
        word = edit["after"].split(maxsplit=1)[1] if has_article else edit["after"]
        swaps.append(extract_window(text, position, word))
    features, verdicts = (
        ContextScorer().compute_features(swaps),
        [line["believable"] for line in labelled],
    )
    model = LogisticRegression().fit(features, verdicts)
    held_out = cross_val_predict(model, features, verdicts, cv=8, method="decision_function")
    print(f"{len(swaps)} edits, {sum(verdicts)} believable")
    print(f"Weights {model.coef_[0].round(2)}, intercept {model.intercept_[0]:.2f}")
    print(f"Cross-validated area under the ROC curve: {roc_auc_score(verdicts, held_out):.2f}")
