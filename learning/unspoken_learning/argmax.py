"""Finds the largest of a row of values, in compiled code. A NaN is passed over."""

import math

from unspoken_protocol.draws import Stream
from unspoken_runtime.arrays import Floats
from unspoken_runtime.kernels import inlined


@inlined
def argmax(values: Floats, rng: Stream) -> int:
    """Return where `values[action]` is largest. Only a tie draws from the stream.

    Give an action that is not on offer the value minus infinity.
    """
    return argmax_and_runner_up(values, rng)[0]


@inlined
def argmax_and_runner_up(values: Floats, rng: Stream) -> tuple[int, float]:
    """Also return the largest of the other values."""
    best, top, second = 0, -math.inf, -math.inf
    for action in range(len(values)):
        best, top, second = ranked(best, top, second, action, values[action])
    return (best if top > second else _any_that_equals(values, top, rng)), second


@inlined
def ranked(
    best: int, top: float, second: float, action: int, value: float
) -> tuple[int, float, float]:
    """Take in one more action. Return the best so far, its value, and the runner-up's value."""
    beaten = top if top < value else value
    return (action if value > top else best), higher(value, top), higher(beaten, second)


@inlined
def higher(value: float, other: float) -> float:
    """Like `max`, but one instruction, since it returns `other` if either is NaN."""
    return value if value > other else other


@inlined
def largest(values: Floats) -> float:
    top = -math.inf
    for action in range(len(values)):
        top = higher(values[action], top)
    return top


@inlined
def sum_of(values: Floats) -> float:
    """Add up in order. A kernel that calls `values.sum()` takes 0.2 s longer to load."""
    total = 0.0
    for action in range(len(values)):
        total += values[action]
    return total


@inlined
def pairwise_sum(values: Floats) -> float:
    """Add up every eighth value, and then those sums in pairs. The order decides the rounding."""
    even = (_eighths(values, 0) + _eighths(values, 4)) + (_eighths(values, 2) + _eighths(values, 6))
    odd = (_eighths(values, 1) + _eighths(values, 5)) + (_eighths(values, 3) + _eighths(values, 7))
    return even + odd


@inlined
def _eighths(values: Floats, place: int) -> float:
    total = 0.0
    while place < len(values):
        total, place = total + values[place], place + 8
    return total


@inlined
def _any_that_equals(values: Floats, top: float, rng: Stream) -> int:
    ties = choice = 0
    for action in range(len(values)):
        ties += values[action] == top
    rank = rng.integers(max(ties, 1))
    for action in range(len(values) - 1):
        rank -= values[action] == top
        choice += rank >= 0
    return choice
