"""Coverage and precision of default synonyms, against people's votes in SWORDS and AEON.

Usage: python -m benchmarks.synonyms
"""

import gzip
import hashlib
import json
from itertools import product
from pathlib import Path

from benchmarks import datasets
from wordflip.candidates import load_candidates
from wordflip.candidates.inflection import analyze_word
from wordflip.constraints.natural import NaturalConstraint
from wordflip.languages import ENGLISH, Tokenizer
from wordflip.transformations.base import Dataset
from wordflip.transformations.substitution import Substitution

RESULTS_PATH = Path(__file__).with_name("results") / "synonyms.json"
MIN_VOTE_SHARE = 0.2
tokenize = Tokenizer(article_agreement=True)


def read_records(name):
    with gzip.open(
        datasets.find_file(f"variation/{name}.jsonl.gz"), "rt", encoding="utf-8"
    ) as file:
        return list(map(json.loads, file))


def get_half(record):
    """Split by context, which several targets can share."""
    return ("tuning", "held_out")[hashlib.sha256(f"0{record['context']}".encode()).digest()[0] % 2]


def get_vote_share(record, replacement):
    """Return None if nobody rated `replacement`. Rated substitutes are lemmas."""
    lemmas = ([w, *(a.lemma for a in analyze_word(w))] for w in replacement.lower().split())
    phrases = map(" ".join, product(*lemmas))
    return next((record["substitutes"][p] for p in phrases if p in record["substitutes"]), None)


def propose_substitutions(records):
    """Return the (record, text, edits) of each synonym of a target that the lexical rules allow."""
    candidates = load_candidates(None, ENGLISH, "natural")
    substitution = Substitution(candidates, NaturalConstraint(), ["synonym"], ENGLISH)
    substitution.fit(Dataset([record["context"] for record in records], [None] * len(records)))
    proposals = []
    for record in records:
        text = tokenize(record["context"])
        starts = [token.start for token in text.tokens]
        for site in substitution.propose_edits(text):
            if site.start == record["offset"]:
                proposals += [(record, text, {starts.index(site.start): w}) for w in site.options]
    return proposals


def measure_swords(records):
    proposals = propose_substitutions(records)
    violations = NaturalConstraint().validate_flips([(text, edits) for _, text, edits in proposals])
    accepted = [
        (r, *e.values()) for (r, _, e), v in zip(proposals, violations, strict=True) if not v
    ]
    shares = [get_vote_share(*pair) for pair in accepted]
    return {
        "targets": len(records),
        "targets_with_synonym": len({(r["context"], r["offset"]) for r, _ in accepted}),
        "accepted": len(accepted),
        "unrated": shares.count(None),
        "low_vote_share": sum(share is not None and share < MIN_VOTE_SHARE for share in shares),
    }


def measure_aeon(records):
    """Check the pairs whose edits are all word substitutions, as if a source had proposed them."""
    constraint, counts = NaturalConstraint(), {}
    for record in records:
        text, words = tokenize(record["text"]), tokenize(record["edited"]).words
        if len(words) != len(text):
            continue
        edits = {i: new for i, new in enumerate(words) if new.lower() != text.words[i].lower()}
        if not edits:
            continue
        [allowed] = constraint.filter_options([text], [{i: [new] for i, new in edits.items()}])
        is_accepted = (
            len(allowed) == len(edits) and not constraint.validate_flips([(text, edits)])[0]
        )
        name = "label_kept" if record["label"] == record["edited_label"] else "label_changed"
        group = counts.setdefault(name, {"pairs": 0, "accepted": 0})
        group["pairs"] += 1
        group["accepted"] += is_accepted
    return counts


if __name__ == "__main__":
    targets = read_records("swords/dev")
    results = {
        f"swords_{half}": measure_swords([r for r in targets if get_half(r) == half])
        for half in ("tuning", "held_out")
    }
    results["aeon"] = measure_aeon(read_records("aeon/pairs"))
    RESULTS_PATH.write_text(json.dumps(results, indent=2) + "\n")
    print(json.dumps(results))
