"""Reduces a row of values inside a kernel: its sum, its largest, and where that is."""

import math
from typing import TypeAlias

from unspoken_learning.simd import (
    WIDTH,
    Vector,
    broadcast,
    element,
    equal,
    if_less,
    load,
    lowest_bit,
    maximum,
    minimum,
    reduce_max,
)
from unspoken_protocol.draws import integer
from unspoken_runtime.arrays import Floats, Streams
from unspoken_runtime.kernels import inlined

RunningArgmax: TypeAlias = tuple[Vector, Vector, Vector]
"""The state of an argmax that reads its row one vector at a time.

For each position in a vector, it holds the `start` of the vector that had the largest value there,
that value, and the second largest.
"""


@inlined
def sum_of(values: Floats) -> float:
    """Add up in order. A kernel that calls `values.sum()` takes 0.2 s longer to load."""
    total = 0.0
    for value in values:
        total += value
    return total


@inlined
def largest(values: Floats) -> float:
    """Return the largest of `values[action]`."""
    tops = load(values, 0, -math.inf)
    for start in range(WIDTH, len(values), WIDTH):
        tops = maximum(load(values, start, -math.inf), tops)
    top: float = reduce_max(tops)
    return top


@inlined
def argmax(values: Floats, streams: Streams, replica: int) -> int:
    """Return where `values[action]` is largest. Only a tie draws from the replica's stream.

    Give an action that is not on offer the value minus infinity.
    """
    running = start_argmax()
    for start in range(0, len(values), WIDTH):
        running = update_argmax(running, start, load(values, start, -math.inf))
    return finish_argmax(running, values, streams, replica)


@inlined
def start_argmax() -> RunningArgmax:
    """Begin an argmax that is updated by the same loop that computes the values."""
    return broadcast(0.0), broadcast(-math.inf), broadcast(-math.inf)


@inlined
def update_argmax(running: RunningArgmax, start: int, values: Vector) -> RunningArgmax:
    """Take in the values from `start` on. Elements past the last action must be minus infinity."""
    starts, tops, seconds = running
    return (
        if_less(tops, values, start, starts),
        maximum(values, tops),
        maximum(minimum(tops, values), seconds),
    )


@inlined
def finish_argmax(running: RunningArgmax, values: Floats, streams: Streams, replica: int) -> int:
    """Return the best action. `values[action]` is read only to break a tie at random."""
    starts, tops, seconds = running
    top = reduce_max(tops)
    at_top = equal(tops, top)
    # There is no tie if just one position has the top value, and has had it just once.
    if not (at_top & (at_top - 1)) | equal(seconds, top):
        first: int = lowest_bit(at_top)
        return int(element(starts, first)) + first
    ties = choice = 0
    for action in range(len(values)):
        ties += values[action] == top
    rank = integer(streams, replica, ties)
    for action in range(len(values) - 1):
        rank -= values[action] == top
        choice += rank >= 0
    return choice
