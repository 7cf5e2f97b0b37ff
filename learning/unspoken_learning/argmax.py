"""Picks the best of a row of values inside a kernel."""

import math
from typing import TypeAlias

from unspoken_learning.simd import (
    WIDTH,
    Lanes,
    equal,
    greater,
    highest,
    if_less,
    lane,
    lesser,
    load,
    lowest_bit,
    repeat,
)
from unspoken_protocol.draws import integer
from unspoken_runtime.arrays import Floats, Streams
from unspoken_runtime.kernels import inlined

Race: TypeAlias = tuple[Lanes, Lanes, Lanes]
"""For each lane: the `start` at which it saw its best value, that value, and the runner-up's."""


@inlined
def largest(values: Floats) -> float:
    """Return the largest of `values[action]`."""
    tops = load(values, 0, -math.inf)
    for start in range(WIDTH, len(values), WIDTH):
        tops = greater(load(values, start, -math.inf), tops)
    top: float = highest(tops)
    return top


@inlined
def argmax(values: Floats, streams: Streams, replica: int) -> int:
    """Return where `values[action]` is largest. Only a tie draws from the replica's stream.

    Give an action that is not on offer the value minus infinity.
    """
    race = new_race()
    for start in range(0, len(values), WIDTH):
        race = enter(race, start, load(values, start, -math.inf))
    return winner(race, values, streams, replica)


@inlined
def new_race() -> Race:
    """Begin an `argmax` within a loop that computes the values."""
    return repeat(0.0), repeat(-math.inf), repeat(-math.inf)


@inlined
def enter(race: Race, start: int, values: Lanes) -> Race:
    """Enter the actions from `start` on. Lanes past the last action must hold minus infinity."""
    starts, tops, seconds = race
    return (
        if_less(tops, values, start, starts),
        greater(values, tops),
        greater(lesser(tops, values), seconds),
    )


@inlined
def winner(race: Race, values: Floats, streams: Streams, replica: int) -> int:
    """End a race. Only if it is tied does this read `values[action]`, to draw lots."""
    starts, tops, seconds = race
    top = highest(tops)
    ahead = equal(tops, top)
    if not (ahead & (ahead - 1)) | equal(seconds, top):
        first: int = lowest_bit(ahead)
        return int(lane(starts, first)) + first
    ties = choice = 0
    for action in range(len(values)):
        ties += values[action] == top
    lot = integer(streams, replica, ties)
    for action in range(len(values) - 1):
        lot -= values[action] == top
        choice += lot >= 0
    return choice
