"""Picks the best of a row of values inside a kernel."""

import math
from typing import TypeAlias

from unspoken_protocol.arrays import Floats, Streams
from unspoken_protocol.draws import integer
from unspoken_protocol.kernels import inlined

Race: TypeAlias = tuple[int, float, float]
"""The action ahead so far, its value, and the value of the runner-up."""
START: Race = (0, -math.inf, -math.inf)


@inlined
def largest(values: Floats) -> float:
    """Return the largest of `values[action]`."""
    top: float = values[0]
    for action in range(1, len(values)):
        top = values[action] if values[action] > top else top
    return top


@inlined
def argmax(values: Floats, streams: Streams, replica: int) -> int:
    """Return where `values[action]` is largest. Only a tie draws from the replica's stream.

    Give an action that is not on offer the value minus infinity.
    """
    race = START
    for action in range(len(values)):
        race = enter(race, action, values[action])
    return winner(race, values, streams, replica)


@inlined
def enter(race: Race, action: int, value: float) -> Race:
    """One step of `argmax`, for a loop that computes the values. It compiles to no branch."""
    ahead, top, second = race
    loser = value if value < top else top
    return (
        action if value > top else ahead,
        value if value > top else top,
        loser if loser > second else second,
    )


@inlined
def winner(race: Race, values: Floats, streams: Streams, replica: int) -> int:
    """End a race among `values[action]`, drawing lots if it is tied."""
    ahead, top, second = race
    if second < top:
        return ahead
    ties = passed = choice = 0
    for action in range(len(values)):
        ties += values[action] == top
    lot = integer(streams, replica, ties) if ties > 1 else 0
    for action in range(len(values) - 1):
        passed += values[action] == top
        choice += passed <= lot
    return choice
