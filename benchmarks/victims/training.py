"""What the neural victims share in training."""

import logging

import torch

log = logging.getLogger(__name__)


def encode_labels(labels):
    """The classes, and each label's index among them."""
    classes = sorted(set(labels))
    return classes, [classes.index(label) for label in labels]


def use_mixed_precision():
    """bfloat16 doubles training speed on a CPU that has it, and is slow on any other."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def batch_by_length(lengths, size, rng):
    """Row numbers in shuffled batches of similar length, which waste little on padding."""
    order = sorted(range(len(lengths)), key=lambda i: lengths[i] * rng.uniform(0.9, 1.1))
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    rng.shuffle(batches)
    return batches
