#!/usr/bin/env bash
# Test a fine-tuned transformer, harden it, and gate a build on the result.
# With wordflip on the PATH:    examples/transformer.sh runs/transformer
# Two dozen reviews and tiny budgets keep this quick. For real use, give your own files and leave
# out --budget, --rounds, --round-rows and --copies.
set -euo pipefail
out=${1:?Name a new folder for the results.}
model=hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english

mkdir -p "$out"
reviews=$(dirname "$0")/../src/wordflip/api/demo.csv
awk 'NR == 1 || NR % 3' "$reviews" >"$out/train.csv"
awk 'NR == 1 || !(NR % 3)' "$reviews" >"$out/test.csv"

# Only flips of training rows may be trained on.
wordflip attack "$out/train.csv" --model "$model" --budget 10 --out "$out/first"
wordflip harden "$out/train.csv" --test "$out/test.csv" --model "$model" --flips "$out/first" \
    --budget 10 --rounds 1 --round-rows 4 --copies 1 --out "$out/hardened"

# In CI: status 1 fails the build. A gate needs rows that the model never saw, and a new --out.
wordflip attack "$out/test.csv" --model "hf:$out/hardened/model" --budget 10 \
    --out "$(mktemp -d "$out/gate-XXXX")" \
    --fail-above 0.6 --min-accuracy 0.3 --junit "$out/wordflip.xml"
