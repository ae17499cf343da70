"""A small multi-label victim, and rows for it."""

import random
from itertools import permutations

KEYWORDS = {"billing": "invoice", "login": "password", "shipping": "parcel"}
CLASSES = list(KEYWORDS)
SETTINGS = {"kinds": "typo,case", "similarity": False, "budget": 40}
_WORDS = ("today", "again", "yesterday", "already", "online", "quickly", "first", "soon")


def tag_texts(texts):
    return [[tag for tag, word in KEYWORDS.items() if word in text.split()] for text in texts]


def make_tickets(count):
    """Row n has the keywords of the bits of n, so every eighth has none."""
    texts = []
    for row, ending in enumerate(random.Random(0).sample(list(permutations(_WORDS, 3)), count)):
        words = [word for bit, word in enumerate(KEYWORDS.values()) if row >> bit & 1]
        subject = " and ".join(f"my {word}" for word in words) or "this"
        texts.append(f"can you check {subject} for me {' '.join(ending)}")
    return texts
