"""Picks the best of a row of values inside a kernel."""

from unspoken_protocol.arrays import Floats, Streams
from unspoken_protocol.draws import integer
from unspoken_protocol.kernels import inlined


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
    top = largest(values)
    ties = choice = 0
    for action in range(len(values)):  # Arithmetic, since a branch here is often mispredicted.
        ties += values[action] == top
        choice += action * (values[action] == top)
    if ties > 1:
        choice = -1
        for _ in range(1 + integer(streams, replica, ties)):
            choice += 1
            while values[choice] != top:
                choice += 1
    return choice
