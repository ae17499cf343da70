"""Each paper's claims, held against the saved cells."""

from statistics import fmean

from benchmarks import cells
from benchmarks.pages import MISSING, get_success_rate, load_trials
from benchmarks.papers import grids, published
from wordflip.runs.comparison import create_cell, estimate_paired_gap

AT_100 = grids.LIGHT + grids.LSTM + grids.DISTILBERT + grids.TRANSFORMERS
BASELINES = [peer for peer in grids.PEERS if peer not in ("pivot", "wordblitz", "random")]


def find_best_trials(target, methods, budget=100, rate=0.1):
    return max(
        filter(None, (load_trials(target, m, budget, rate) for m in methods)),
        key=get_success_rate,
        default=[],
    )


def evaluate_gaps(pairs):
    """The verdict on a claim that the first of each pair flips more than the second."""
    gaps = [estimate_paired_gap(ours, theirs) for ours, theirs in pairs if ours and theirs]
    if not gaps:
        return MISSING, ""
    ahead, behind = sum(low > 0 for _, (low, _) in gaps), sum(high < 0 for _, (_, high) in gaps)
    verdict = "holds" if ahead > behind else "does not hold" if behind > ahead else "not shown"
    mean = 100 * fmean(mean for mean, _ in gaps)
    if verdict == "holds" and ahead < len(gaps) / 2:
        verdict = "holds in part" if mean > 0 else "not shown"
    return verdict, f"ahead in {ahead}, behind in {behind} of {len(gaps)}; mean {mean:+.1f} points"


def evaluate_means(ours, theirs, unit):
    """The verdict on a claim that a mean is lower, where no interval can be had."""
    if not ours or not theirs:
        return MISSING, ""
    a, b = fmean(ours), fmean(theirs)
    return f"{'' if a < b else 'not '}lower here", f"{a:.3g} against {b:.3g} {unit}"


def load_top_words(target, method):
    return (cells.load_cell(cells.Spec(*target, method, words="all")) or {}).get("top_words")


def evaluate_claims():
    def wide(target, method, budget=2000, seeds=(0,)):
        return load_trials(target, method, budget, 0.25, seeds)

    def edit_rates(method):
        runs = (load_trials(target, method) for target in grids.LIGHT + grids.LSTM)
        return [100 * create_cell(run).quality["edit_rate"] for run in runs if run]

    def function_words(method):
        return [
            100 * top["function"] for t in grids.LSTM_SHORT if (top := load_top_words(t, method))
        ]

    def variation(method):
        runs = (wide(target, method, seeds=(0, 1, 2)) for target in grids.CNN_STABLE)
        return [create_cell(run).variation for run in runs if len(run) == 3]

    ablated = [
        (wide(target, "pivot", budget), wide(target, f"pivot+{option}", budget))
        for budget, options in grids.ABLATIONS.items()
        for option in options
        for target in grids.LSTM_ABLATED
        if option in published.ABLATIONS
    ]
    targets, waimai = grids.CNN_WIDE + grids.BERT_WIDE, grids.CNN_CURVE[1]
    return {
        "PivotAttack flips more than its best baseline at 100 queries": evaluate_gaps(
            (load_trials(t, "pivot"), find_best_trials(t, BASELINES)) for t in AT_100
        ),
        "PivotAttack flips more than LimeAttack": evaluate_gaps(
            (load_trials(t, "pivot"), load_trials(t, "limeattack")) for t in AT_100
        ),
        "PivotAttack flips more than `random` (our check)": evaluate_gaps(
            (load_trials(t, "pivot"), load_trials(t, "random")) for t in AT_100
        ),
        "It still leads at 500 queries": evaluate_gaps(
            (load_trials(t, "pivot", 500), find_best_trials(t, BASELINES, 500))
            for t in grids.LSTM_SHORT
        ),
        "Its flips have a lower edit rate than the baselines'": evaluate_means(
            edit_rates("pivot"), [rate for m in BASELINES for rate in edit_rates(m)], "percent"
        ),
        "Each of its six parts adds flips": evaluate_gaps(ablated),
        "Its top words are less often function words than LimeAttack's": evaluate_means(
            function_words("pivot"), function_words("limeattack"), "percent"
        ),
        "WordBlitz flips more than TextHacker at 2,000 queries": evaluate_gaps(
            (wide(t, "wordblitz"), wide(t, "texthacker")) for t in targets
        ),
        "WordBlitz flips more than HLBB at 2,000 queries": evaluate_gaps(
            (wide(t, "wordblitz"), wide(t, "hlbb")) for t in targets
        ),
        "WordBlitz flips more than TextHacker at 100 queries (our check)": evaluate_gaps(
            (load_trials(t, "wordblitz"), load_trials(t, "texthacker")) for t in AT_100
        ),
        "WordBlitz flips more than `random` at 100 queries (our check)": evaluate_gaps(
            (load_trials(t, "wordblitz"), load_trials(t, "random")) for t in AT_100
        ),
        "It varies less over seeds than its baselines": evaluate_means(
            variation("wordblitz"), variation("texthacker") + variation("hlbb"), "(CV)"
        ),
        "Augmenting its substitute adds flips": evaluate_gaps(
            [(wide(waimai, "wordblitz"), wide(waimai, grids.UNAUGMENTED))]
        ),
    }
