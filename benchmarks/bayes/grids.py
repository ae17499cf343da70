"""The cells of each experiment. Which peers get further runs depends on the saved cells."""

from benchmarks import ceilings, cells, victims
from benchmarks.cells import Spec
from benchmarks.papers.grids import CNN_WIDE, PEERS, create_grid, create_wide_grid

SEEDS = (0, 1, 2)
LONG = [(v, d, 200) for d in ("yelp", "imdb", "amazon", "yahoo") for v in ("tfidf", "cnn")]
SHORT = [(v, d, 200) for d in ("mr", "sst2", "snli", "waimai") for v in ("tfidf", "cnn")]
BERT_LONG, BERT_SHORT = ("distilbert", "amazon", 80), ("distilbert", "sst2", 80)
# DistilBERT runs only the two peers that did best on its nearest cheaper cell.
CHOSEN_ON = {BERT_LONG: ("cnn", "amazon", 200), BERT_SHORT: ("distilbert", "sst2", 60)}
ABLATED = [
    ("tfidf", "yelp", 200),
    ("cnn", "amazon", 200),
    ("cnn", "yahoo", 200),
    ("cnn", "mr", 200),
]
ABLATION_BUDGETS = (4, 20)
ABLATIONS = {
    "share=false": "other rows' answers",
    "embedding=0": "embeddings as features",
    "texts=false": "labelled texts",
    "names=0": "the labels' names",
    "tone=0": "the axis of tone",
    "texts=false+names=0+tone=0": "all three",
    "rare=0": "word rarity",
    "probe_share=0": "probes",
}


def find_best_peers(target, budget):
    result = [
        cells.load_trial(Spec(*CHOSEN_ON.get(target, target), peer, budget)) for peer in PEERS
    ]
    ranked = sorted(filter(None, result), key=lambda trial: -len(trial.flipped))
    return [trial.method for trial in ranked[:2]]


def get_seeds(target):
    return SEEDS[:1] if target in CHOSEN_ON else SEEDS


def generate_peer_cells(target, own_budgets, peer_budgets):
    """Every peer at the first seed, then the two best at the others."""
    yield from create_grid([target], ["bayes"], budget=own_budgets, seed=get_seeds(target))
    for budget in peer_budgets:
        if target not in CHOSEN_ON:
            yield from create_grid([target], PEERS, budget=(budget,))
        yield from create_grid(
            [target], find_best_peers(target, budget), budget=(budget,), seed=get_seeds(target)
        )


def generate_light_cells():
    for target in LONG:
        yield from generate_peer_cells(target, (10, 20, 100), (10, 100))
    for target in SHORT:
        yield from generate_peer_cells(target, (40, 100), (100,))
    yield from create_wide_grid(CNN_WIDE, ("bayes", "wordblitz"))
    methods = ["bayes", *(f"bayes+{option}" for option in ABLATIONS)]
    yield from create_grid(ABLATED, methods, budget=ABLATION_BUDGETS)


def generate_distilbert_cells():
    yield from generate_peer_cells(BERT_SHORT, (40, 100), (100,))
    yield from generate_peer_cells(BERT_LONG, (10, 20, 100), (10, 100))


def get_ceiling_metrics(spec):
    """What to add to the record of the first run of `bayes` at 100 queries on a light victim."""
    target = spec.victim, spec.data, spec.rows

    def by_scores(run, job):
        scorer = victims.load_scorer(spec.victim, spec.data)
        rows = [
            e
            for e in ceilings.create_examples(job, run)
            if ceilings.can_flip_with_scores(e, *scorer)
        ]
        return {"by_scores": [example.row for example in rows]}

    def by_trying_all(run, job):
        scorer = victims.load_scorer(spec.victim, spec.data)
        result = {flip.row for flip in run.flips}
        small = [example for example in ceilings.create_examples(job, run) if example.cap <= 2]
        rows = [e for e in small if e.row in result or ceilings.can_flip_exhaustively(e, *scorer)]
        return {"flippable": [example.row for example in rows]}

    if spec != Spec(*target, "bayes"):
        return []
    return [by_scores] * (target in LONG) + [by_trying_all] * (target in SHORT)
