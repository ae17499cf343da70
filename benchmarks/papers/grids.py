"""The cells of each experiment."""

from itertools import product

from benchmarks.cells import Spec

PEERS = (
    *("pivot", "wordblitz", "hlbb", "texthoaxer", "leapattack", "texthacker", "limeattack"),
    *("viwhard", "hygload", "hqa", "random"),
)
SETS = ("mr", "sst2", "yelp", "amazon", "yahoo")
TRIO = ("pivot", "limeattack", "random")
BLITZ = ("wordblitz", "texthacker", "hlbb")
CURVE = (50, 100, 200, 500)
LONG_CURVE = (500, 1000, 2000)
# Table 3's ablations run at 100 queries and Table 4's at 300, as in the paper.
ABLATIONS = {
    100: ("pivot_set=false", "dynamic_cap=false", "reuse=false", "tries=50", "beam=3"),
    300: ("culling=false", "bandit=false", "tighten=false", "beam=3"),
}


def create_grid(targets, methods, **axes):
    """Every method on every (victim, data, rows), at every combination of the other axes."""
    return [
        Spec(*target, method, **dict(zip(axes, values, strict=True)))
        for target, method, values in product(targets, methods, product(*axes.values()))
    ]


def create_wide_grid(targets, methods=BLITZ, budget=(2000,), seed=(0,)):
    return create_grid(targets, methods, budget=budget, seed=seed, rate=(0.25,))


LIGHT = [(victim, data, 200) for victim in ("tfidf", "cnn") for data in SETS]
LSTM = [("lstm", "mr", 200), ("lstm", "yelp", 200)]
DISTILBERT = [("distilbert", "sst2", 60)]
TRANSFORMERS = [
    ("bert", "sst2", 50),
    ("albert", "sst2", 50),
    *(("nli", data, 50) for data in ("snli", "mnli_matched", "mnli_mismatched")),
]
LSTM_SHORT = [("lstm", "mr", 60), ("lstm", "sst2", 60)]
LSTM_ABLATED = [("lstm", "mr", 200), ("lstm", "yelp", 60)]
CNN_WIDE = [
    ("cnn", data, 100) for data in ("imdb", "yelp", "mr", "waimai", "hotel", "online_shopping")
]
BERT_WIDE = [("bert", "waimai", 10)]
CNN_CURVE = [("cnn", "imdb", 100), ("cnn", "waimai", 100)]
CNN_STABLE = [("cnn", "yelp", 100), ("cnn", "hotel", 100)]
UNAUGMENTED = "wordblitz+augment=false"


def create_ablation_grid(budget):
    methods = ("pivot", *(f"pivot+{option}" for option in ABLATIONS[budget]))
    # At a 10% cap the fixed threshold of 0.1 would be no ablation at all.
    return create_grid(LSTM_ABLATED, methods, budget=(budget,), rate=(0.25,))


GRIDS = {
    "light": create_grid(LIGHT + LSTM, PEERS),
    "distilbert": create_grid(DISTILBERT, PEERS),
    "transformers": create_grid(TRANSFORMERS, TRIO),
    "budgets": create_grid(LSTM_SHORT, PEERS, budget=CURVE),
    "ablations": create_ablation_grid(100) + create_ablation_grid(300),
    "top-words": create_grid(LSTM_SHORT, ("pivot", "limeattack"), words=("all",)),
    "wide": [
        *create_wide_grid(CNN_WIDE),
        *create_wide_grid(CNN_CURVE, budget=LONG_CURVE),
        *create_wide_grid(CNN_STABLE, seed=(0, 1, 2)),
        *create_wide_grid(CNN_CURVE[1:], (UNAUGMENTED,)),
    ],
    "chinese-bert": create_wide_grid(BERT_WIDE),
    "overhead": create_grid([("tfidf", "imdb", 200)], PEERS),
}
