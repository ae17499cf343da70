"""Running a cell, with the further measures that some of the papers' tables need."""

from statistics import fmean, median

from benchmarks import cells
from wordflip.constraints.perplexity import LanguageModel
from wordflip.languages import is_function_word

LANGUAGE_MODEL = LanguageModel("distilbert/distilgpt2")
PERPLEXITY_FLIP_COUNT = 25


def measure(spec):
    scored = (spec.data, spec.budget, spec.rate, spec.seed) == ("yelp", 100, 0.1, 0)
    extras = [measure_perplexity] * scored + [measure_top_words] * (spec.words == "all")
    cells.measure_cell(spec, extras, similarity=scored)


def measure_perplexity(run, job):
    """The median change over the first flips. The language model costs more than the search."""
    rows = run.flips[:PERPLEXITY_FLIP_COUNT]
    texts = [job.editor.tokenize(row.text) for row in rows]
    flips = [(text, row.edits) for text, row in zip(texts, rows, strict=True)]
    return {"perplexity_change": median(LANGUAGE_MODEL.compute_perplexity_changes(flips))}


def measure_top_words(run, job):
    """How often a method's top two words are function words, and removing them flips the label."""
    rows = [result for result in run.results if result.notes.get("important")]
    texts = [job.editor.tokenize(row.text) for row in rows]
    tops = [row.notes["important"][:2] for row in rows]
    words = [text.words[i] for text, top in zip(texts, tops, strict=True) for i in top]
    cut = [text.render(dict.fromkeys(top, "")) for text, top in zip(texts, tops, strict=True)]
    changed = [a != row.label for a, row in zip(job.victim.labels(cut), rows, strict=True)]
    projections = {"function": fmean(map(is_function_word, words)), "changed": fmean(changed)}
    return {"top_words": {"rows": len(rows), **projections}}
