"""Read a table that is written in the scenario itself, as lists within lists."""

from typing import Any

import numpy as np

from unspoken.problems import limits
from unspoken.validation import shown
from unspoken_runtime.arrays import Floats
from unspoken_runtime.errors import InputError

LISTS = (list, tuple, np.ndarray)
NUMBERS = (int, float, np.integer, np.floating)


def read_nested(nested: Any, key: str) -> Floats:
    """Return finite numbers with an axis for each level of nesting, at least two."""
    shape: list[int] = []
    first, cells = nested, 1
    while _is_list(first) and len(first):
        shape.append(len(first))
        first, cells = first[0], cells * len(first)
        limits.require(key, len(shape), "levels of nesting", limits.LEVELS)
        limits.require(key, cells, "cells", limits.CELLS)
    if len(shape) < 2:
        raise InputError(
            f"{key}: must be a list of rows of numbers, such as [[0.6, 0.6], [0.1, 0.8]], "
            f"not {shown(nested)}"
        )
    _require_shape(nested, shape, key, ())
    return np.array(nested, np.float64)


def position(key: str, index: tuple[int, ...], depth: int) -> str:
    """Name a place, counting from one, in a table nested `depth` deep."""
    words = ("row", "column") if depth == 2 else ("item",) * depth
    steps = ", ".join(f"{word} {i + 1}" for word, i in zip(words, index, strict=False))
    return f"{key} {steps}".rstrip()


def _require_shape(nested: Any, shape: list[int], key: str, index: tuple[int, ...]) -> None:
    def refuse(at: tuple[int, ...], cause: str) -> InputError:
        return InputError(f"{position(key, at, len(shape))}: {cause}")

    size = shape[len(index)]
    if not _is_list(nested):
        raise refuse(index, f"must be a list of {size}, like the first, not {shown(nested)}")
    if len(nested) != size:
        raise refuse(index, f"has length {len(nested)}, but the first has length {size}")
    if len(index) + 1 < len(shape):
        for i, item in enumerate(nested):
            _require_shape(item, shape, key, (*index, i))
        return
    for i, item in enumerate(nested.tolist() if isinstance(nested, np.ndarray) else nested):
        if not isinstance(item, NUMBERS) or isinstance(item, bool) or item != item:
            raise refuse((*index, i), f"{shown(item)} is not a number")
        if abs(item if isinstance(item, int) else float(item)) > limits.MAGNITUDE:
            raise refuse((*index, i), f"{shown(item)} is beyond {limits.MAGNITUDE:g}")


def _is_list(value: Any) -> bool:
    return isinstance(value, LISTS) and getattr(value, "ndim", 1) > 0
