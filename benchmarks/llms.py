"""The papers' LLM setting on SST-2: zero-shot models, and one fine-tuned with LoRA.

Each cell writes a query log and is saved on completion, so the command can resume.
"""

import argparse
import random
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from platformdirs import user_cache_path

import wordflip
from benchmarks import cells, datasets
from benchmarks.versions import get_version_suffix
from benchmarks.victims.training import batch_by_length, use_mixed_precision
from wordflip import hub
from wordflip.runs.comparison import Trial
from wordflip.settings import ModelSettings
from wordflip.victims import load_victim
from wordflip.victims.prompted.encoding import PromptEncoder
from wordflip.victims.prompted.prompt import Prompt

WORK = user_cache_path("wordflip-benchmarks") / "llms"

CLASSES = ("negative", "positive")
PROMPT = "Is this movie review {labels}? Answer with one word.\n\nReview: {text}"
VICTIMS = {
    "flan-t5-small": "google/flan-t5-small",
    "smollm2-135m-lora": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "smollm2-360m": "HuggingFaceTB/SmolLM2-360M-Instruct",
}
# Asked for one word, it says "negative" to everything. This was chosen on training rows.
OWN_PROMPTS = {"smollm2-360m": 'What is the sentiment of this movie review?\n\n"{text}"'}
METHODS = ("bayes", "pivot", "wordblitz", "texthacker")


def train_adapter(base, rows, directory):
    """PivotAttack's recipe, without its 4-bit base: the loss is on the answer alone."""
    import peft

    torch.manual_seed(0)
    tokenizer = hub.load_pretrained("AutoTokenizer", base)
    targets = ["q_proj", "k_proj", "v_proj", "o_proj"]
    model = peft.get_peft_model(
        hub.load_pretrained("AutoModelForCausalLM", base, dtype=torch.float32),
        peft.LoraConfig(r=16, lora_alpha=32, lora_dropout=0.05, target_modules=targets),
    ).train()
    encode = PromptEncoder(Prompt(ModelSettings(prompt=PROMPT), CLASSES), tokenizer)
    predictions = {name: [*tokenizer.encode(name), tokenizer.eos_token_id] for name in CLASSES}
    [length] = {len(answer) for answer in predictions.values()}
    texts, labels = datasets.load_split("sst2", "train", rows)
    examples = [
        encode(text) + predictions[label] for text, label in zip(texts, labels, strict=True)
    ]
    batches = batch_by_length(list(map(len, examples)), 8, random.Random(0))
    optimizer = torch.optim.AdamW([w for w in model.parameters() if w.requires_grad], 5e-4)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, len(batches))
    for batch in batches:
        padded = tokenizer.pad(
            {"input_ids": [examples[i] for i in batch]}, padding_side="left", return_tensors="pt"
        )
        with use_mixed_precision():
            logits = model(**padded, logits_to_keep=length + 1, use_cache=False).logits[:, :-1]
        torch.nn.functional.cross_entropy(
            logits.float().transpose(1, 2), padded["input_ids"][:, -length:]
        ).backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
    model.save_pretrained(directory)


def load_llm(name, lora_rows):
    adapter = WORK / f"{name}-{lora_rows}" if name.endswith("-lora") else None
    if adapter and not adapter.exists():
        # Rename atomically, so that an interrupted training is not cached.
        with TemporaryDirectory(dir=WORK) as temp_directory:
            train_adapter(VICTIMS[name], lora_rows, temp_path := Path(temp_directory, "adapter"))
            temp_path.rename(adapter)
    prompt = OWN_PROMPTS.get(name, PROMPT)
    settings = ModelSettings(prompt=prompt, max_tokens=12, adapter=adapter and str(adapter))
    victim = load_victim(f"llm:{VICTIMS[name]}", settings, CLASSES)
    if name.startswith("smollm2"):
        victim.model.to(torch.bfloat16)  # As saved, and as on a GPU. It halves the cost.
        victim.model.requires_grad_()  # For frozen 16-bit weights, torch takes a far slower path.
    return victim


def measure_clean_accuracy(victim, rows):
    texts, labels = datasets.load_split("sst2", "test", rows)
    predictions = victim.labels(texts)
    right = sum(answer == label for answer, label in zip(predictions, labels, strict=True))
    return {
        "rows": len(texts),
        "accuracy": right / len(texts),
        "abstentions": predictions.count(None),
    }


def run_cell(victim, method, rows, train_rows, out):
    texts, labels = datasets.load_split("sst2", "test", rows)
    train = datasets.load_split("sst2", "train")[0][-train_rows:] if method == "wordblitz" else None
    run = wordflip.attack(
        texts,
        victim,
        labels,
        method=method,
        profile="paper",
        candidates=cells.load_candidate_table("sst2"),
        train=train,
        similarity=False,
        out=out,
    )
    metrics = {"attacked", "flipped", "success_rate", "success_interval", "clean_accuracy"}
    metrics |= {"edit_rate", "queries", "setup_queries", "abstentions", "usage", "model"}
    return run.summary.model_dump(include=metrics) | {
        "trial": Trial.from_run(run, method).model_dump()
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.llms", description=__doc__)
    parser.add_argument("--victims", nargs="+", choices=VICTIMS, default=list(VICTIMS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--rows", type=int, default=40)
    parser.add_argument("--clean-rows", type=int, default=200, help="rows for clean accuracy")
    parser.add_argument("--lora-rows", type=int, default=1000, help="rows to fine-tune on")
    parser.add_argument("--train-rows", type=int, default=300, help="wordblitz's set-up rows")
    arguments = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    for name in arguments.victims:
        keys = {f"{name} clean {arguments.clean_rows}": None}
        keys |= {f"{name} {method} {arguments.rows}": method for method in arguments.methods}
        if not (left := [key for key in keys if key not in cells.load_records("llms")]):
            continue
        with closing(load_llm(name, arguments.lora_rows)) as victim:
            for key in left:
                start = time.process_time()
                if method := keys[key]:
                    version = get_version_suffix("engine", "llms", method)
                    out = (
                        WORK
                        / f"{key}{version} {arguments.lora_rows} {arguments.train_rows}".replace(
                            " ", "-"
                        )
                    )
                    record = run_cell(victim, method, arguments.rows, arguments.train_rows, out)
                else:
                    record = measure_clean_accuracy(victim, arguments.clean_rows)
                record["cpu_seconds"] = round(time.process_time() - start, 1)
                cells.save_record("llms", key, record)


if __name__ == "__main__":
    main()
