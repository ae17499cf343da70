"""Training and serving the CNN and LSTM classifiers."""

import copy
import random

import torch
from torch import nn

from benchmarks import datasets
from benchmarks.victims.encoders import FEATURES, WordCNN, WordLSTM
from benchmarks.victims.training import batch_by_length, encode_labels, log, use_mixed_precision
from benchmarks.victims.vocabulary import DIMENSIONS, Vocabulary, load_embeddings

SUFFIX = ".pt"
ENCODERS = {"cnn": WordCNN, "lstm": WordLSTM}
DROPOUT = 0.3
HELD_OUT = 0.1
MAX_EPOCHS = 12
EARLY_STOPPING_EPOCHS = 2


class Classifier(nn.Module):
    def __init__(self, kind, table, classes, pairs):
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(
            table, freeze=False, padding_idx=0, sparse=True
        )
        self.encoder = ENCODERS[kind](DIMENSIONS)
        matching = [nn.Linear(4 * FEATURES, FEATURES), nn.ReLU()] if pairs else []
        self.head = nn.Sequential(nn.Dropout(DROPOUT), *matching, nn.Linear(FEATURES, classes))

    def forward(self, rows, features=None):
        """Logits for rows that each hold one or two lists of token numbers."""
        u, *others = map(features or self._features, zip(*rows, strict=True))
        for v in others:  # A pair is matched as in InferSent (Conneau et al. 2017).
            u = torch.cat([u, v, (u - v).abs(), u * v], 1)
        return self.head(u)

    def _features(self, texts):
        padded = nn.utils.rnn.pad_sequence([torch.tensor(text) for text in texts], batch_first=True)
        return self.encoder(self.embedding(padded), torch.tensor([len(text) for text in texts]))


def build(kind, name, path):
    inputs, labels = datasets.load_split(name, "train")
    classes, targets = encode_labels(labels)
    texts = [text for item in inputs for text in _get_fields(item)]
    words, table = load_embeddings(texts, chinese=name in datasets.CHINESE)
    pairs = name in datasets.PAIRS
    torch.manual_seed(0)
    model = Classifier(kind, table, len(classes), pairs)
    accuracy = _train(model, _encode(Vocabulary(words), inputs), torch.tensor(targets))
    log.info("%s:%s held-out accuracy %.3f", kind, name, accuracy)
    saved = {"kind": kind, "pairs": pairs, "classes": classes, "words": words}
    torch.save(saved | {"weights": model.state_dict()}, path)


def load(path):
    saved = torch.load(path)
    weights, classes, vocabulary = saved["weights"], saved["classes"], Vocabulary(saved["words"])
    model = Classifier(saved["kind"], weights["embedding.weight"], len(classes), saved["pairs"])
    model.load_state_dict(weights)
    model.eval().requires_grad_(False)
    features = model.encoder.compile_for(model.embedding.weight)

    @torch.inference_mode()
    def scores(inputs):
        return model(_encode(vocabulary, inputs), features).log_softmax(1).numpy()

    return scores, classes


def _train(model, rows, targets):
    """Leave the model at its best epoch on the first rows, which it never trains on."""
    rng, held_out_count = random.Random(0), int(len(rows) * HELD_OUT)
    lengths = [sum(map(len, row)) for row in rows]
    optimizers = [
        torch.optim.Adam([*model.encoder.parameters(), *model.head.parameters()], fused=True),
        torch.optim.SparseAdam(model.embedding.parameters(), 3e-3),
    ]
    best, best_epoch, best_weights = -1, 0, None
    for epoch in range(MAX_EPOCHS):
        model.train()
        for batch in batch_by_length(lengths[held_out_count:], 32, rng):
            with use_mixed_precision():
                logits = model([rows[held_out_count + i] for i in batch])
            nn.functional.cross_entropy(logits.float(), targets[held_out_count:][batch]).backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
        model.eval()
        with torch.no_grad():
            correct = sum(
                (model([rows[i] for i in batch]).argmax(1) == targets[batch]).sum().item()
                for batch in batch_by_length(lengths[:held_out_count], 32, rng)
            )
        log.info("epoch %d: %d of %d held-out rows right", epoch + 1, correct, held_out_count)
        if correct > best:
            best, best_epoch, best_weights = correct, epoch, copy.deepcopy(model.state_dict())
        elif epoch - best_epoch >= EARLY_STOPPING_EPOCHS:
            break
    model.load_state_dict(best_weights)
    return best / held_out_count


def _get_fields(item):
    return (item,) if isinstance(item, str) else item


def _encode(vocabulary, inputs):
    return [[vocabulary.encode(text) for text in _get_fields(item)] for item in inputs]
