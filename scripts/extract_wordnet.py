"""Extract the tables that wordflip ships from WordNet 3.0's dict directory. Glosses are dropped.

Usage: python scripts/extract_wordnet.py DIRECTORY

Both tables are sorted and tab-separated. A synset's key is n, v, a or r, then its offset.
- lemmas: the lemma, then KEY:SENSE_NUMBER:SEMCOR_COUNT for each sense.
- synsets: the key, flags (s for a satellite, p for a person), the lemmas, then for each pointer
  symbol that wordflip follows, the symbol and its target keys.
"""

import gzip
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "src/wordflip/candidates/wordnet-3.0"
SYMBOLS = {"@", "~", "$", "&", "^", "!", ";u", "\\"}
PERSON_FILE_NUMBER = "18"


def extract_lemmas(directory: Path) -> Iterator[list[str]]:
    senses = defaultdict(list)
    for line in sorted((directory / "index.sense").read_text("utf-8").splitlines()):
        sense_key, offset, number, count = line.split()
        lemma, _, details = sense_key.partition("%")
        senses[lemma].append(f"{' nvara'[int(details[0])]}{offset}:{number}:{count}")
    return ([lemma, *entries] for lemma, entries in senses.items())


def extract_synsets(directory: Path) -> Iterator[list[str]]:
    for name in ("noun", "verb", "adj", "adv"):
        for line in (directory / f"data.{name}").read_text("utf-8").splitlines():
            if not line.startswith(" "):
                yield parse_synset(line.partition(" | ")[0].split())


def parse_synset(cells: list[str]) -> list[str]:
    offset, file_number, letter, word_count = cells[:4]
    end = 4 + 2 * int(word_count, 16)
    pointers = defaultdict(list)
    for index in range(end + 1, end + 1 + 4 * int(cells[end]), 4):
        symbol, target, target_letter = cells[index : index + 3]
        if symbol in SYMBOLS:
            pointers[symbol].append(target_letter.replace("s", "a") + target)
    return [
        letter.replace("s", "a") + offset,
        "s" * (letter == "s") + "p" * (file_number == PERSON_FILE_NUMBER),
        " ".join(cell.partition("(")[0] for cell in cells[4:end:2]),
        *(" ".join([symbol, *keys]) for symbol, keys in pointers.items()),
    ]


def write_table(name: str, rows: Iterable[list[str]]) -> None:
    content = "\n".join(sorted(map("\t".join, rows))).encode()
    (OUTPUT_DIRECTORY / f"{name}.tsv.gz").write_bytes(gzip.compress(content, 9, mtime=0))


if __name__ == "__main__":
    write_table("lemmas", extract_lemmas(Path(sys.argv[1])))
    write_table("synsets", extract_synsets(Path(sys.argv[1])))
