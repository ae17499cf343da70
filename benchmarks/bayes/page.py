"""The section on `bayes` in docs/comparison.md, from the saved cells."""

from statistics import fmean, geometric_mean

from benchmarks import cells
from benchmarks.bayes import grids
from benchmarks.pages import (
    MISSING,
    format_gap,
    format_quality,
    format_success,
    format_table,
    format_target,
    get_success_rate,
    load_trials,
)
from benchmarks.papers.grids import CNN_WIDE, PEERS
from wordflip.runs.comparison import estimate_paired_gap

LONG, SHORT = [*grids.LONG, grids.BERT_LONG], [*grids.SHORT, grids.BERT_SHORT]


def load_bayes_trials(target, budget):
    return load_trials(target, "bayes", budget, seeds=grids.get_seeds(target))


def load_best_peer(target, budget):
    """The best other method, of those that ran at every seed."""
    seeds = grids.get_seeds(target)
    result = (load_trials(target, method, budget, seeds=seeds) for method in PEERS)
    return max(
        (runs for runs in result if len(runs) == len(seeds)), key=get_success_rate, default=[]
    )


def format_ratio(targets, own, theirs):
    pairs = [(load_bayes_trials(target, own), load_best_peer(target, theirs)) for target in targets]
    result = [
        get_success_rate(a) / get_success_rate(b)
        for a, b in pairs
        if a and b and get_success_rate(b)
    ]
    return f"{geometric_mean(result):.2f} ({len(result)} cells)" if result else MISSING


def format_peer(runs):
    return f"{format_success(runs)} `{runs[0].method}`" if runs else MISSING


def format_paired_edits(a, b):
    pairs = [
        (x.flipped[row], y.flipped[row])
        for x, y in zip(a, b, strict=False)
        for row in x.flipped.keys() & y.flipped.keys()
    ]
    return " / ".join(f"{fmean(side):.2f}" for side in zip(*pairs, strict=True)) or MISSING


def load_metric(target, key):
    return (cells.load_cell(cells.Spec(*target, "bayes")) or {}).get(key)


def compute_ceiling(target):
    rows, runs = load_metric(target, "by_scores"), load_bayes_trials(target, 100)
    return rows and len(rows) / (len(runs[0].flipped) + len(runs[0].survived))


def count_flippable(target):
    """How many of the rows that some edit set flips were flipped, and how many there are."""
    if not (rows := load_metric(target, "flippable")):
        return 0, 0
    return fmean(len(run.flipped.keys() & rows) for run in load_bayes_trials(target, 100)), len(
        rows
    )


def format_headlines():
    linear = [
        t for t in grids.LONG if t[0] == "tfidf" and compute_ceiling(t) and load_best_peer(t, 100)
    ]
    gained = sum(
        get_success_rate(load_bayes_trials(t, 100)) - get_success_rate(load_best_peer(t, 100))
        for t in linear
    )
    headroom = sum(compute_ceiling(t) - get_success_rate(load_best_peer(t, 100)) for t in linear)
    most = [
        compute_ceiling(t) / get_success_rate(load_best_peer(t, 100))
        for t in grids.LONG
        if compute_ceiling(t) and load_best_peer(t, 100)
    ]
    result, possible = map(sum, zip(*map(count_flippable, grids.SHORT), strict=True))
    pairs = [(load_bayes_trials(t, 100), load_best_peer(t, 100)) for t in LONG + SHORT]
    behind = [estimate_paired_gap(a, b)[1][1] < 0 for a, b in pairs if a and b]
    record = cells.load_cell(cells.Spec("tfidf", "yelp", 200, "bayes"))
    return [
        ["Long texts: flips at 100 queries, over the best peer's", format_ratio(LONG, 100, 100)],
        ["The same for the ceiling", f"{geometric_mean(most):.2f} ({len(most)} cells)"],
        ["Long texts: flips at 10, over the best peer's at 10", format_ratio(LONG, 10, 10)],
        ["Long texts: flips at 20, over the best peer's at 100", format_ratio(LONG, 20, 100)],
        ["Long texts: flips at 10, over the best peer's at 100", format_ratio(LONG, 10, 100)],
        [
            "TF-IDF, long texts: the gap from best peer to ceiling closed",
            f"{gained / headroom:.0%}",
        ],
        ["Short texts: flips at 40, over the best peer's at 100", format_ratio(SHORT, 40, 100)],
        [
            "Short texts: flippable rows flipped at 100",
            f"{result / possible:.1%}" if possible else MISSING,
        ],
        ["Cells behind the best peer by more than noise", f"{sum(behind)} of {len(behind)}"],
        [
            "Its own time a query on yelp, refits included",
            f"{cells.compute_overhead_ms(record):.2f} ms",
        ],
    ]


def format_budget_100(target):
    a, b = load_bayes_trials(target, 100), load_best_peer(target, 100)
    return [format_success(a), format_peer(b), format_gap(a, b), format_paired_edits(a, b)]


def render_section():
    at_100_head = ["At 100", "Peer at 100", "Gap", "Edits, ours / peer's"]
    return (
        "## `bayes` against the published methods",
        """Every budget is run for real. [`bayes`](bayes.md) gets no `--train` and no labelled rows
        but those attacked. WordBlitz gets 1,000 texts labelled by the victim, and VIWHard the same
        texts with their true labels. Light victims have 200 test rows and three seeds; DistilBERT
        has 80 rows and one.""",
        """The best peer is the best other method in that cell. All eleven ran at the first seed and
        the two best at the others. On DistilBERT only two ran: the best on its 60-row sst2 cell,
        and for amazon the best on the CNN. Ratios are geometric means over cells.""",
        format_table(["Figure", "Measured"], format_headlines()),
        "### Long texts",
        """Edits are the mean on rows that both flip. The ceiling reads the victim's scores for
        every single edit and combines the best. It is nearly exact for TF-IDF, and only a guide
        for the CNN.""",
        format_table(
            ["Victim, data", "At 10", "Peer at 10", "At 20", *at_100_head, "Ceiling"],
            [
                [
                    format_target(t),
                    *(
                        format_success(load_bayes_trials(t, 10)),
                        format_peer(load_best_peer(t, 10)),
                        format_success(load_bayes_trials(t, 20)),
                        *format_budget_100(t),
                    ),
                    f"{100 * compute_ceiling(t):.0f}" if compute_ceiling(t) else "–",
                ]
                for t in LONG
            ],
        ),
        "### Short texts",
        "Flippable rows are those with a cap of one or two edits where some edit set flips.",
        format_table(
            ["Victim, data", "At 40", *at_100_head, "Flippable rows found"],
            [
                [
                    format_target(t),
                    format_success(load_bayes_trials(t, 40)),
                    *format_budget_100(t),
                    f"{result:.1f} of {rows}" if rows else "–",
                ]
                for t in SHORT
                for result, rows in [count_flippable(t)]
            ],
        ),
        "### Against WordBlitz at 2,000 queries and a 25% cap",
        """Success / edit rate in percent / queries a row, on 100 rows. The edit rate is over a
        method's own flips, so flipping harder rows raises it. The last column is the like-for-like
        figure: edits on the rows that both flip.""",
        format_table(
            ["Victim, data", "`bayes`", "`wordblitz`", "Gap", "Edits, ours / its"],
            [
                [
                    format_target(t),
                    *map(_format_wide_cell, runs),
                    format_gap(*runs),
                    format_paired_edits(*runs),
                ]
                for t in CNN_WIDE
                for runs in [[load_trials(t, m, 2000, 0.25) for m in ("bayes", "wordblitz")]]
            ],
        ),
        "### What each part adds",
        "Success, then the gap when one part is taken out. One seed.",
        *map(_format_ablations, grids.ABLATION_BUDGETS),
    )


def _format_ablations(budget):
    def runs(method):
        return [load_trials(target, method, budget) for target in grids.ABLATED]

    rows = (
        [
            f"{part} (`{option}`)",
            *map(format_gap, runs(f"bayes+{option}"), runs("bayes"), strict=False),
        ]
        for option, part in grids.ABLATIONS.items()
    )
    head = [f"At {budget} queries, without", *map(format_target, grids.ABLATED)]
    return format_table(head, [["nothing", *map(format_success, runs("bayes"))], *rows])


def _format_wide_cell(runs):
    if not runs:
        return MISSING
    [run] = runs
    queries = run.queries / (len(run.flipped) + len(run.survived))
    return f"{format_success(runs)} / {format_quality(runs, 'edit_rate')} / {queries:.0f}"
