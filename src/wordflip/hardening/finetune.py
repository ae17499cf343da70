"""Fine-tune a transformers classifier for one epoch per round."""

import copy
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from wordflip import hub
from wordflip.hardening.embedding_smoothing import smooth_embeddings
from wordflip.hardening.output_directory import build_once
from wordflip.hardening.repairs import ORIGINAL
from wordflip.hardening.trainer import Trainer, TrainingRound
from wordflip.settings.harden import HardenSettings
from wordflip.text import Input, get_fields
from wordflip.victims.huggingface import HuggingFaceVictim

_BATCH_ROWS, _BATCH_CHARACTERS = 16, 16_000
_WARMUP = 0.1
_CLASSIFIER = "AutoModelForSequenceClassification"


class _Group(NamedTuple):
    texts: list[Input]
    """The original, then its variants."""
    target: int | list[int]

    @property
    def length(self) -> int:
        return sum(map(len, get_fields(self.texts[0])))


class FineTuner(Trainer):
    filename, repair_names = "model", ("augmentation",)
    max_folds, max_validation_rows = 1, 200

    def __init__(self, model: object, victim: HuggingFaceVictim, settings: HardenSettings) -> None:
        super().__init__(victim, settings)
        self._model, self._victim = model, victim

    def load_model(self, path: Path | None) -> object:
        if not self.wrapper:
            return f"hf:{path}" if path else self._model
        victim = HuggingFaceVictim.load(str(path), self._settings.device) if path else self._victim
        classify = transformers.pipeline(
            "text-classification",
            victim.model,
            tokenizer=victim.tokenizer,
            truncation=True,
            # None moves the model to the first GPU, but a model with a device map accepts no other.
            device=None if hasattr(victim.model, "hf_device_map") else victim.model.device,
        )
        return self.wrapper.wrap_model(classify, victim)

    def create_candidate(self, training: TrainingRound, path: Path) -> object:
        if training.repair == ORIGINAL:
            return self.load_model(None)
        build_once(path, partial(self.train, training))
        return self.load_model(path)

    def train(self, training: TrainingRound, path: Path) -> None:
        model, tokenizer = self._prepare_model(training)
        tokenizer.save_pretrained(path)  # Before a batch sets its padding and truncation.
        rng = random.Random(f"{self._settings.seed}:{training.round}")
        # Examples with a flip have priority under `tune_rows`.
        trainable = self.select_trainable(training.examples)
        examples = sorted(
            rng.sample(trainable, len(trainable)),
            key=lambda example: all(v.origin != "flip" for v in example.variants.values()),
        )
        groups = [
            _Group(
                [f.text, *(text for text, v in f.variants.items() if v.round == training.round)],
                self.encode_label(f.label),
            )
            for f in examples[: self._settings.tune_rows]
        ]
        batches = list(_create_batches(groups, rng))
        rng.shuffle(batches)
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        optimizer = torch.optim.AdamW(weights, fused=True)
        for step, batch in enumerate(batches):
            training.report(progress := (step + 0.5) / len(batches))
            scale = min(progress / _WARMUP, (1 - progress) / (1 - _WARMUP))
            optimizer.param_groups[0]["lr"] = self._settings.learning_rate * scale
            with torch.enable_grad():
                self._compute_loss(model, tokenizer, batch).backward()
            torch.nn.utils.clip_grad_norm_(weights, 1.0, error_if_nonfinite=True)
            optimizer.step()
            optimizer.zero_grad()
        model.save_pretrained(path)

    def save_original(self, path: Path) -> None:
        self._victim.model.save_pretrained(path)
        self._victim.tokenizer.save_pretrained(path)

    def _prepare_model(self, training: TrainingRound) -> tuple[Any, Any]:
        if training.previous:
            model, tokenizer = hub.load_model(
                _CLASSIFIER, str(training.previous), self._settings.device
            )
        else:
            model, tokenizer = copy.deepcopy((self._victim.model, self._victim.tokenizer))
        # Disable dropout, whose noise would dominate the logit pairing loss.
        model = model.to(hub.select_device(self._settings.device)).float().eval()
        if self._settings.tying and not training.previous:
            smooth_embeddings(model, tokenizer, training.examples, self._settings)
        return model, tokenizer

    def _compute_loss(self, model: Any, tokenizer: Any, batch: list[_Group]) -> Any:
        """Cross-entropy, and logit pairing of each variant with its row."""
        texts = [get_fields(text) for group in batch for text in group.texts]
        encoded = tokenizer(
            *map(list, zip(*texts, strict=True)),
            padding=True,
            truncation=True,
            max_length=self._victim.max_length,
            return_tensors="pt",
        )
        logits = model(**encoded.to(model.device)).logits
        losses = []
        for group, scores in zip(batch, logits.split([len(g.texts) for g in batch]), strict=True):
            targets = torch.tensor([group.target] * len(scores), device=model.device)
            differences = scores[1:] - scores[0]
            if self.is_multi_label:
                errors = binary_cross_entropy_with_logits(scores, targets.float(), reduction="none")
                errors = errors.sum(dim=1)
            else:
                errors = cross_entropy(scores, targets, reduction="none")
                differences = differences - differences.mean(dim=1, keepdim=True)
            losses.append(errors[0])
            if len(scores) > 1:
                # Pseudo-Huber loss: a quadratic one would reward flattening all logits.
                shifts = (differences.square().mean(dim=1) + 1).sqrt() - 1
                losses.append((errors[1:] + self._settings.pairing * shifts).mean())
        return torch.stack(losses).sum() / _BATCH_ROWS


def _create_batches(groups: list[_Group], rng: random.Random) -> Iterator[list[_Group]]:
    """Batch groups of similar length to minimize padding."""
    batch: list[_Group] = []
    characters = 0
    for group in sorted(groups, key=lambda group: group.length * rng.uniform(0.9, 1.1)):
        size = group.length * len(group.texts)
        if len(batch) == _BATCH_ROWS or (batch and characters + size > _BATCH_CHARACTERS):
            yield batch
            batch, characters = [], 0
        batch.append(group)
        characters += size
    yield batch
