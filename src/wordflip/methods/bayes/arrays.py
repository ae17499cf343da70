"""The array type, and JSON stored in arrays."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


def encode_json(values: Sequence[Any]) -> Array:
    # A NumPy string array would pad every element to the longest.
    return np.frombuffer(json.dumps(values).encode(), np.uint8)


def decode_json(array: Array) -> list[Any]:
    return list(json.loads(array.tobytes()))
