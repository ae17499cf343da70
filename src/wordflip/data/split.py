"""Split rows so that no text is in both partitions."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterable

from wordflip.text import Input, get_fields


def get_text_key(item: Input) -> str:
    """Return a key that ignores case and whitespace."""
    return "\n".join("".join(field.casefold().split()) for field in get_fields(item))


def hold_out(rows: Iterable[tuple[Input, Hashable]], fraction: float, seed: int) -> set[str]:
    """Return the keys of a seeded `fraction` of each group's texts, rounded down."""
    groups = defaultdict(list)
    for key, group in {get_text_key(item): group for item, group in rows}.items():
        groups[group].append(key)
    rng = random.Random(seed)
    return {k for keys in groups.values() for k in rng.sample(keys, int(fraction * len(keys)))}
