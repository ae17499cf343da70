"""Success in percent as the papers print it, by victim and data set."""

# PivotAttack, Tables 1, 2 and 7, at 100 queries: its own figure, then its best baseline's.
PIVOT = {
    ("cnn", "mr"): (51.5, 48.8),
    ("cnn", "sst2"): (46.4, 43.6),
    ("cnn", "yelp"): (12.9, 12.9),
    ("cnn", "amazon"): (19.0, 19.0),
    ("cnn", "yahoo"): (44.5, 43.2),
    ("lstm", "mr"): (50.6, 48.3),
    ("lstm", "yelp"): (16.8, 14.5),
    ("distilbert", "sst2"): (32.4, 27.8),
    ("bert", "sst2"): (30.6, 27.2),
    ("albert", "sst2"): (51.1, 47.0),
    ("nli", "snli"): (25.8, 25.5),
    ("nli", "mnli_matched"): (47.7, 46.5),
    ("nli", "mnli_mismatched"): (54.8, 54.0),
}

# Its Tables 3 and 4, on the LSTM: the change that each ablation makes on mr, then on yelp.
ABLATIONS = {
    "pivot_set=false": (-4.6, -3.1),
    "dynamic_cap=false": (-3.4, -2.4),
    "reuse=false": (-0.4, -0.2),
    "culling=false": (-1.9, -1.4),
    "bandit=false": (-3.5, -1.6),
    "tighten=false": (-0.3, -0.4),
}

# WordBlitz, Tables 2 and 3, at 2,000 queries: WordBlitz, TextHacker, HLBB.
WORDBLITZ = {
    ("cnn", "imdb"): (78.3, 77.8, 74.0),
    ("cnn", "yelp"): (75.9, 75.4, 67.1),
    ("cnn", "mr"): (78.9, 78.3, 71.1),
    ("cnn", "waimai"): (60.4, 54.2, 46.1),
    ("cnn", "hotel"): (62.1, 55.8, 47.2),
    ("cnn", "online_shopping"): (59.8, 52.3, 43.5),
    ("bert", "waimai"): (60.3, 52.6, 43.9),
}
