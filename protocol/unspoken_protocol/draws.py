"""Random draws in compiled code.

A compiled class draws from a `Stream`. The functions before it serve kernels that hold the
generator states of all replicas, as `streams[replica]`.
The generator is xoshiro256++ (Blackman and Vigna, 2021).
"""

import math
from typing import Any, ClassVar

import numpy as np

from unspoken_runtime.arrays import Streams
from unspoken_runtime.compiled.attributes import Compiled
from unspoken_runtime.errors import InputError
from unspoken_runtime.kernels import inlined


@inlined
def rotated(word: np.uint64, by: int) -> np.uint64:
    return (word << np.uint64(by)) | (word >> np.uint64(64 - by))


@inlined
def uniform(streams: Streams, replica: int) -> float:
    """Draw from [0, 1)."""
    a, b, c, d = streams[replica, 0], streams[replica, 1], streams[replica, 2], streams[replica, 3]
    word = rotated(a + d, 23) + a
    c, d = c ^ a, d ^ b
    streams[replica, 0] = a ^ d
    streams[replica, 1] = b ^ c
    streams[replica, 2] = c ^ (b << np.uint64(17))
    streams[replica, 3] = rotated(d, 45)
    return float(np.int64(word >> np.uint64(11))) * 2.0**-53


@inlined
def integer(streams: Streams, replica: int, count: int) -> int:
    """Draw from 0, 1, ..., count - 1."""
    return int(uniform(streams, replica) * count)


@inlined
def normal(streams: Streams, replica: int) -> float:
    """Draw from the standard normal distribution, by Marsaglia's polar method."""
    while True:
        x, y = 2 * uniform(streams, replica) - 1, 2 * uniform(streams, replica) - 1
        square = x * x + y * y
        if 0 < square < 1:
            return x * math.sqrt(-2 * math.log(square) / square)


@inlined
def gamma(streams: Streams, replica: int, shape: float) -> float:
    """Draw from the gamma distribution of scale 1 (Marsaglia and Tsang, 2000)."""
    scale = 1.0
    if shape < 1:
        scale = (1 - uniform(streams, replica)) ** (1 / shape)
        shape += 1
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        x = normal(streams, replica)
        v = (1 + c * x) ** 3
        u = 1 - uniform(streams, replica)
        if v > 0 and (u < 1 - 0.0331 * x**4 or math.log(u) < x * x / 2 + d * (1 - v + math.log(v))):
            return scale * d * v


class Stream(Compiled):
    """One replica's random numbers, under the names that NumPy's generators use."""

    per_replica: ClassVar = ("words",)
    former_names: ClassVar = {"words": ""}

    def __init__(self, streams: Streams) -> None:
        self.words = streams[:, None]

    def random(self) -> float:
        """Draw from [0, 1)."""
        return uniform(self.words, 0)

    def uniform(self, low: float = 0.0, high: float = 1.0) -> float:
        return low + (high - low) * self.random()

    def integers(self, low: int, high: int | None = None) -> int:
        """Draw from `low` up to `high`, which is left out. With no `high`, from 0 to `low`."""
        first, count = 0, low
        if high is not None:
            first, count = low, high - low
        if count < 1:
            raise ValueError("there is no integer to draw")
        return first + integer(self.words, 0, count)

    def normal(self, loc: float = 0.0, scale: float = 1.0) -> float:
        return loc + scale * normal(self.words, 0)

    def gamma(self, shape: float, scale: float = 1.0) -> float:
        if not 0 < shape < math.inf:  # The draw would never end.
            raise ValueError("the parameters of a gamma or beta distribution must be above 0")
        return scale * gamma(self.words, 0, float(shape))

    def beta(self, a: float, b: float) -> float:
        first = self.gamma(a)
        return first / (first + self.gamma(b))

    def __getattribute__(self, name: str) -> Any:
        if name in ("random", "uniform", "integers", "normal", "gamma", "beta"):
            raise InputError(
                "`briefing.rng` cannot be drawn from in `__init__`, which runs once for all "
                "replicas; draw in `start`, which runs for each"
            )
        return super().__getattribute__(name)
