"""Arithmetic on embeddings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def normalize_rows(rows: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-12))
