"""Hugging Face classifiers: fine-tuning on a CPU, and serving."""

import random
from itertools import cycle, islice

import torch

from benchmarks import datasets
from benchmarks.victims.training import batch_by_length, encode_labels, log, use_mixed_precision
from wordflip.hub import load_pretrained

SUFFIX = ""
AUTO_CLASS = "AutoModelForSequenceClassification"
# Base model, training rows and learning rate. One epoch of these rows takes a few CPU minutes.
TRAINING_CONFIGS = {
    ("bert", "sst2"): ("google-bert/bert-base-uncased", 6000, 5e-5),
    ("bert", "waimai"): ("google-bert/bert-base-chinese", 4000, 5e-5),
    ("albert", "sst2"): ("albert/albert-base-v2", 3000, 2e-5),
}
FROZEN_LAYERS = 6  # Of BERT's 12. ALBERT's layers share their weights, so all of them train.
BATCH_TOKENS = 1024


def build(kind, name, path, split=None):
    """`split` holds texts and labels to use in place of the train split."""
    variant = "uncased" if datasets.get_language(name) == "en" else "multilingual-cased"
    default = f"distilbert/distilbert-base-{variant}", 4000, 1e-4
    base, rows, rate = TRAINING_CONFIGS.get((kind, name), default)
    # A train split with fewer rows is repeated, which gives several epochs.
    split = split or datasets.load_split(name, "train")
    texts, labels = (list(islice(cycle(column), rows)) for column in split)
    classes, targets = encode_labels(labels)
    torch.manual_seed(0)
    tokenizer = load_pretrained("AutoTokenizer", base)
    model = load_pretrained(
        AUTO_CLASS,
        base,
        id2label=dict(enumerate(classes)),
        label2id={label: i for i, label in enumerate(classes)},
    ).train()
    model.base_model.embeddings.requires_grad_(False)
    if kind == "bert":
        model.base_model.encoder.layer[:FROZEN_LAYERS].requires_grad_(False)

    batches = batch_by_length([len(text) for text in texts], 16, random.Random(0))
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, rate, fused=True)
    steps = len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(10 * (step + 1) / steps, (1 - step / steps) / 0.9)
    )
    for step, batch in enumerate(batches):
        encoded = tokenizer(
            [texts[i] for i in batch],
            padding=True,
            truncation=True,
            max_length=128,
            return_tensors="pt",
        )
        with use_mixed_precision():
            loss = model(**encoded, labels=torch.tensor([targets[i] for i in batch])).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        if step % 25 == 0:
            log.info("%s:%s step %d of %d, loss %.3f", kind, name, step, steps, loss.item())
    model.save_pretrained(path)
    load_pretrained("AutoTokenizer", base).save_pretrained(path)  # Without training's truncation.


def load(path, dtype=torch.bfloat16):
    """bfloat16 halves the cost of every grid on a CPU that has it."""
    tokenizer = load_pretrained("AutoTokenizer", str(path))
    model = load_pretrained(AUTO_CLASS, str(path), dtype=dtype).eval()
    classes = [label for _, label in sorted(model.config.id2label.items())]
    if isinstance(path, str):  # A hub model's labels differ in case from the data's.
        classes = [label.lower() for label in classes]

    @torch.inference_mode()
    def scores(inputs):
        encoded = tokenizer(list(inputs), truncation=True, max_length=512)
        logits = torch.empty(len(inputs), len(classes))
        for batch in _batch_by_tokens([len(ids) for ids in encoded["input_ids"]]):
            rows = {key: [column[i] for i in batch] for key, column in encoded.items()}
            logits[batch] = model(**tokenizer.pad(rows, return_tensors="pt")).logits.float()
        return logits.log_softmax(1).numpy()

    return scores, classes


def _batch_by_tokens(lengths):
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    while order:
        size = BATCH_TOKENS // lengths[order[0]]
        yield order[:size]
        del order[:size]
