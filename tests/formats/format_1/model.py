"""A keyword classifier that logs its inputs and can be interrupted."""

import os
from pathlib import Path

POSITIVE_WORDS = {"good", "great", "funny"}


def predict(texts):
    if log_path := os.environ.get("QUERY_LOG"):
        with Path(log_path).open("a") as log:
            if log.tell() > int(os.environ.get("MAX_LOG_BYTES", 10**9)):
                raise KeyboardInterrupt
            log.writelines(f"{text}\n" for text in texts)
    return ["pos" if POSITIVE_WORDS.intersection(text.split()) else "neg" for text in texts]
