"""Logarithms of counts. Those of small ones are looked up, which is quicker."""

import math
from functools import cache

import numpy as np

from unspoken_runtime.arrays import Floats
from unspoken_runtime.kernels import inlined, natural


@cache
def logarithms() -> Floats:
    """Return the table, which a learner keeps as a constant."""
    return np.array([-math.inf, *map(math.log, range(1, 2**16))])


@inlined
def log_of(count: int, table: Floats) -> float:
    return table[natural(count)] if count < len(table) else math.log(count)
