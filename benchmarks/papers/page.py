"""docs/comparison.md, from the saved cells."""

import json

from benchmarks import cells, pages
from benchmarks.bayes.page import render_section as render_bayes_section
from benchmarks.pages import (
    MISSING,
    format_gap,
    format_quality,
    format_success,
    format_table,
    format_target,
    load_trials,
)
from benchmarks.papers import grids, published
from benchmarks.papers.claims import (
    AT_100,
    BASELINES,
    evaluate_claims,
    find_best_trials,
    load_top_words,
)
from benchmarks.papers.measure import PERPLEXITY_FLIP_COUNT
from wordflip.runs.comparison import create_cell


def write_page():
    specs = {spec for grid in grids.GRIDS.values() for spec in grid}
    saved = [record for spec in specs if (record := cells.load_cell(spec))]
    hours = sum(record["cpu_seconds"] for record in saved) / 3600
    pages.write_markdown(
        "comparison.md",
        "# Search methods, compared",
        f"""The experiments of the PivotAttack and WordBlitz papers, and then [`bayes` against
        them](#bayes-against-the-published-methods), with every method under the same query
        accounting. `python -m benchmarks.papers` and `python -m benchmarks.bayes` run the cells
        that are not saved and write this page. Of the papers' {len(specs)} cells, {len(saved)} are
        saved; they took {hours:.1f} hours. Times are from {pages.MACHINE}.
        [Benchmarks](benchmarks.md) describes the data, victims and candidates.""",
        """Figures are the percent of attacked test rows that were flipped, with a 95% interval in
        brackets. A gap is in points, paired by row. The profile is `paper`: word substitutions
        only, and any label change counts. Unless stated, a cell is one seed at 100 queries and a
        10% cap.""",
        "## Which claims hold here",
        """Ahead or behind means that a cell's paired interval excludes zero. Our candidate tables
        are narrower than the papers' 50 neighbours, and [our baselines](methods.md#the-baselines)
        are stronger than their authors' code, so compare orderings and not levels. [Other readings
        of PivotAttack](methods.md#readings) flip fewer rows than the one measured here.""",
        format_table(
            ["Claim", "Verdict", "Evidence"],
            [[c, *result] for c, result in evaluate_claims().items()],
        ),
        *_render_budget_100(),
        *_render_pivot(),
        *_render_wordblitz(),
        "## Each method's own time",
        """Milliseconds a query outside the victim, on 200 imdb rows with TF-IDF. The figure is the
        search stage's fraction of the run's CPU time, so it includes the engine and training.""",
        format_table(["Method", "ms"], [[f"`{m}`", _format_overhead(m)] for m in grids.PEERS]),
        *render_bayes_section(),
    )


def _format_method_table(
    targets, methods, cell=lambda target, method: format_success(load_trials(target, method))
):
    rows = [[f"`{method}`", *(cell(target, method) for target in targets)] for method in methods]
    return format_table(["Method", *map(format_target, targets)], rows)


def _render_budget_100():
    def yelp(target, method):
        runs, record = load_trials(target, method), cells.load_cell(cells.Spec(*target, method))
        if not runs:
            return MISSING
        metrics = format_quality(runs, "edit_rate"), format_quality(runs, "similarity", 1, 3)
        return " / ".join([*metrics, f"{100 * record['perplexity_change']:+.0f}"])

    accuracy = json.loads((cells.RESULTS_DIRECTORY / "victims.json").read_text("utf-8"))
    yield "## All methods at 100 queries"
    yield "200 rows a set, and 60 for DistilBERT."
    yield _format_method_table(grids.LIGHT[:5], grids.PEERS)
    yield _format_method_table(grids.LIGHT[5:], grids.PEERS)
    yield _format_method_table(grids.LSTM + grids.DISTILBERT, grids.PEERS)
    yield "Larger models and entailment, on 50 rows:"
    yield _format_method_table(grids.TRANSFORMERS, grids.TRIO)
    yield "### The flips on yelp"
    yield f"""Edit rate in percent / sentence similarity / median change in DistilGPT-2's perplexity
    in percent, the last over each cell's first {PERPLEXITY_FLIP_COUNT} flips."""
    yield _format_method_table([t for t in AT_100 if t[1] == "yelp"], grids.PEERS, yelp)
    yield "### Beside PivotAttack's own figures"
    yield """The paper's figures appear to count rows that were wrong from the start, so ours are in
    the same style here. Its entailment victim is BERT."""
    yield format_table(
        [
            "Victim, data",
            "Clean accuracy",
            "Paper: `pivot` / best baseline",
            "Ours, paper-style",
            "Gap",
        ],
        [
            [
                format_target(target),
                f"{100 * accuracy[f'{target[0]}:{target[1]}']['accuracy']:.0f}",
                " / ".join(map(str, published.PIVOT[target[:2]])),
                " / ".join(f"{100 * create_cell(r).paper_style_rate:.1f}" for r in runs if r)
                or MISSING,
                format_gap(*runs),
            ]
            for target in AT_100
            if target[:2] in published.PIVOT
            for runs in [(load_trials(target, "pivot"), find_best_trials(target, BASELINES))]
        ],
    )


def _render_pivot():
    yield "## PivotAttack on the LSTM"
    for target in grids.LSTM_SHORT:
        yield f"By budget, on {target[2]} rows of {target[1]}:"
        yield format_table(
            ["Method", *grids.CURVE],
            [
                [f"`{m}`", *(format_success(load_trials(target, m, b)) for b in grids.CURVE)]
                for m in grids.PEERS
            ],
        )
    yield """Ablations at a 25% cap, on 200 rows of mr and 60 of yelp. The first line of each
    budget is the whole method's success; the others are gaps to it. Without the dynamic cap the
    threshold is 10%, so that line mostly shows what a looser cap is worth."""
    rows = []
    for budget, options in grids.ABLATIONS.items():
        whole = [load_trials(target, "pivot", budget, 0.25) for target in grids.LSTM_ABLATED]
        rows.append([budget, "none", *map(format_success, whole), ""])
        for option in options:
            runs = [load_trials(t, f"pivot+{option}", budget, 0.25) for t in grids.LSTM_ABLATED]
            paper = " / ".join(map(str, published.ABLATIONS.get(option, ())))
            rows.append([budget, f"`{option}`", *map(format_gap, runs, whole, strict=False), paper])
    yield format_table(["Budget", "Option", "mr", "yelp", "Paper: mr / yelp"], rows)
    yield """Each method's top two words: the percent that are function words / the percent of rows
    whose label changes when both are removed. In these runs function words have candidates too,
    so that they can be ranked at all. On a culled row `pivot` has no estimates, so its top words
    are arbitrary."""

    def projections(target, method):
        top = load_top_words(target, method)
        return f"{100 * top['function']:.0f} / {100 * top['changed']:.0f}" if top else MISSING

    yield _format_method_table(grids.LSTM_SHORT, ("pivot", "limeattack"), projections)


def _render_wordblitz():
    def wide(target, method, budget=2000, seeds=(0,)):
        return load_trials(target, method, budget, 0.25, seeds)

    def both(runs):
        return f"{format_success(runs)} / {format_quality(runs, 'edit_rate')}" if runs else MISSING

    def variation(target, method):
        runs = wide(target, method, seeds=(0, 1, 2))
        return f"{create_cell(runs).variation:.3f}" if len(runs) == 3 else MISSING

    yield "## WordBlitz at 2,000 queries and a 25% cap"
    yield f"""Success / edit rate, on 100 rows for the CNN and {grids.BERT_WIDE[0][2]} for BERT.
    WordBlitz's 1,000 training queries come on top of its budget."""
    yield format_table(
        ["Victim, data", *(f"`{method}`" for method in grids.BLITZ), "Paper's success, same order"],
        [
            [
                format_target(target),
                *(both(wide(target, method)) for method in grids.BLITZ),
                " / ".join(map(str, published.WORDBLITZ[target[:2]])),
            ]
            for target in grids.CNN_WIDE + grids.BERT_WIDE
        ],
    )
    yield "By budget:"
    yield format_table(
        ["Victim, data", "Method", *grids.LONG_CURVE],
        [
            [format_target(target), f"`{m}`", *(both(wide(target, m, b)) for b in grids.LONG_CURVE)]
            for target in grids.CNN_CURVE
            for m in grids.BLITZ
        ],
    )
    yield "The coefficient of variation of success over three seeds:"
    yield _format_method_table(grids.CNN_STABLE, grids.BLITZ, variation)
    without = wide(grids.CNN_CURVE[1], grids.UNAUGMENTED)
    yield f"""Without augmentation, WordBlitz on the CNN and waimai gives {both(without)}. The paper
    loses 2.2 points so, on BERT."""


def _format_overhead(method):
    record = cells.load_cell(cells.Spec("tfidf", "imdb", 200, method))
    return f"{cells.compute_overhead_ms(record):.2f}" if record else MISSING
