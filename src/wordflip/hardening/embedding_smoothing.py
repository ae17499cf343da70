"""Embedding smoothing: fine-tuning alone sees each substitution too rarely to align its words."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import splu
from transformers import AddedToken

from wordflip.candidates.kinds import SUBSTITUTION_KINDS
from wordflip.edits import get_substitution
from wordflip.hardening.augmented_data import AugmentedExample
from wordflip.settings.harden import HardenSettings
from wordflip.text import get_fields

_PSEUDOCOUNT = 0.5
_TIED_KINDS = (*SUBSTITUTION_KINDS, "variant")


def smooth_embeddings(
    model: Any, tokenizer: Any, examples: Sequence[AugmentedExample], settings: HardenSettings
) -> None:
    """Minimize count * |shift|^2 over tokens plus tying * count * |distance|^2 over pairs.

    A rare word moves toward its frequent synonyms, and a rarely substituted word barely moves.
    """
    pairs: dict[tuple[str, str], float] = defaultdict(float)
    for example in examples:
        for edit in (edit for variant in example.variants.values() for edit in variant.edits):
            if edit.kind in _TIED_KINDS:
                pairs[get_substitution(edit)] += 1 / len(example.variants)
    subwords = {
        word: tokenizer.encode(f" {word}", add_special_tokens=False)
        for word in sorted({word for pair in pairs for word in pair})
    }
    ids = {w: p[0] for w, p in subwords.items() if len(p) == 1 and p[0] != tokenizer.unk_token_id}
    linked = {word for pair in pairs if not ids.keys().isdisjoint(pair) for word in pair}
    new = _add_tokens(model, tokenizer, linked - ids.keys()) if settings.add_tokens else {}
    ids |= new
    edges = [(ids[a], ids[b], n) for (a, b), n in pairs.items() if a in ids and b in ids]
    if not edges:
        return
    firsts, seconds, weights = zip(*edges, strict=True)
    tokens, ends = np.unique([firsts, seconds], return_inverse=True)
    graph = sparse.coo_matrix((weights, tuple(ends.reshape(2, -1))), (len(tokens),) * 2)
    texts = (field for example in examples for field in get_fields(example.text))
    counts = Counter(token for text in texts for token in tokenizer.encode(text))
    added = set(new.values())
    fidelity = sparse.diags(
        [0.0 if t in added else counts[t] + _PSEUDOCOUNT for t in tokens.tolist()]
    )
    system = fidelity + settings.tying * laplacian(graph + graph.T)
    table = model.get_input_embeddings().weight.data
    smoothed = splu(system.tocsc()).solve(fidelity @ table[tokens].cpu().double().numpy())
    table[tokens] = torch.from_numpy(smoothed).to(table)


def _add_tokens(model: Any, tokenizer: Any, words: set[str]) -> dict[str, int]:
    """Add a token for each multi-subword word, since subwords are shared with other words."""
    new = sorted(w for w in words.difference(tokenizer.get_vocab()) if w.isascii() and w.isalpha())
    tokenizer.add_tokens([AddedToken(word, single_word=True, lstrip=True) for word in new])
    if len(tokenizer) > model.get_input_embeddings().num_embeddings:
        model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    return {word: tokenizer.convert_tokens_to_ids(word) for word in new}
