"""The empirical model of an MDP as one seat sees it, for each replica. It is sparse.

A *cell* is a layer, a state, a context and an own action, numbered row by row. A model has one
layer for each stage, or one for all. A cell keeps the next states that it has led to side by
side, in a block of its replica's pool; a full block moves to the pool's end and doubles.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from unspoken_learning.mdp import FIRST_BLOCK
from unspoken_protocol.arrays import Floats, Ints
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.kernels import inlined, kernel
from unspoken_protocol.messages import Feedback
from unspoken_protocol.stateful import Stateful

VISITS, SCORES, SQUARES = range(3)
FIRST, SIZE = range(2)


class Counts(NamedTuple):
    """A model's arrays, as kernels take them."""

    tallies: Floats
    """`[replica, cell, field]`: its visits, and the sums of their scores and squared scores."""
    blocks: NDArray[np.int32]
    """`[replica, cell, field]`: the first entry of the cell's block, and how many are in use."""
    successors: NDArray[np.int32]
    """`[replica, entry]`: a next state."""
    repeats: Floats
    """`[replica, entry]`: how many visits led there."""
    stride: int
    """The cells from one stage's layer to the next: 0 if all stages share one."""


class Model(Stateful):
    """See `Counts` for the arrays. `used[replica]` counts the entries taken from the pool."""

    def __init__(self, briefing: Briefing, *, shared: bool) -> None:
        layer = briefing.states * briefing.contexts * briefing.actions
        cells = layer if shared else layer * briefing.horizon
        self.tallies = np.zeros((briefing.replicas, cells, 3))
        self.blocks = np.zeros((briefing.replicas, cells, 2), np.int32)
        self.successors = np.zeros((briefing.replicas, FIRST_BLOCK), np.int32)
        self.repeats = np.zeros((briefing.replicas, FIRST_BLOCK))
        self.used = np.zeros(briefing.replicas, np.int64)
        self._stride = 0 if shared else layer
        self._shape = (briefing.states, briefing.contexts, briefing.actions)

    @property
    def counts(self) -> Counts:
        return Counts(self.tallies, self.blocks, self.successors, self.repeats, self._stride)

    def record(self, feedback: Feedback, contexts: Ints) -> None:
        """Count each piece, making room as needed."""
        done = 0
        while True:
            done = _record(
                self.counts, self.used, self._shape, done, feedback.stage,
                feedback.replica, feedback.state, contexts, feedback.action, feedback.score,
                feedback.next_state,
            )  # fmt: skip
            if done == len(contexts):
                return
            more = ((0, 0), (0, self.repeats.shape[1] // 2))
            self.successors = np.pad(self.successors, more)
            self.repeats = np.pad(self.repeats, more)


@inlined
def state_visits(counts: Counts, replica: int, first: int, width: int) -> float:
    """Return the visits of a state, whose `width` cells begin at `first`."""
    total = 0.0
    for cell in range(first, first + width):
        total += counts.tallies[replica, np.uint64(cell), VISITS]
    return total


@inlined
def moments_ahead(counts: Counts, replica: int, cell: int, values: Floats) -> tuple[float, float]:
    """Return the sums of `values[next state]` and of its square over a cell's visits."""
    first = counts.blocks[replica, cell, FIRST]
    total = squares = 0.0
    for entry in range(first, first + counts.blocks[replica, cell, SIZE]):
        # Unsigned indices spare the check for a negative one, in the hottest loop of all.
        value = values[np.uint32(counts.successors[replica, np.uint64(entry)])]
        part = counts.repeats[replica, np.uint64(entry)] * value
        total += part
        squares += part * value
    return total, squares


@inlined
def _entry(counts: Counts, used: Ints, replica: int, cell: int, successor: int) -> int:
    """Find or make the entry for a cell's next state. Return -1 if the pool is too small."""
    successors, repeats = counts.successors[replica], counts.repeats[replica]
    first, size = counts.blocks[replica, cell, FIRST], counts.blocks[replica, cell, SIZE]
    for entry in range(first, first + size):
        if successors[entry] == successor:
            return entry
    if size == 0 or (size >= FIRST_BLOCK and size & (size - 1) == 0):
        moved, room = used[replica], max(2 * size, FIRST_BLOCK)
        if moved + room > len(repeats):
            return -1
        for offset in range(size):
            successors[moved + offset] = successors[first + offset]
            repeats[moved + offset] = repeats[first + offset]
        first = counts.blocks[replica, cell, FIRST] = moved
        used[replica] += room
    successors[first + size] = successor
    counts.blocks[replica, cell, SIZE] += 1
    return int(first + size)


@kernel
def _record(
    counts: Counts,
    used: Ints,
    shape: tuple[int, int, int],
    start: int,
    stage: int,
    replicas: Ints,
    states: Ints,
    contexts: Ints,
    actions: Ints,
    scores: Floats,
    next_states: Ints,
) -> int:
    """Count the pieces from `start` on, and return the first for which there was no room."""
    for piece in range(start, len(replicas)):
        replica = replicas[piece]
        row = states[piece] * shape[1] + contexts[piece]
        cell = stage * counts.stride + row * shape[2] + actions[piece]
        entry = _entry(counts, used, replica, cell, next_states[piece])
        if entry < 0:
            return piece
        tally = counts.tallies[replica, cell]
        tally[VISITS] += 1
        tally[SCORES] += scores[piece]
        tally[SQUARES] += scores[piece] ** 2
        counts.repeats[replica, entry] += 1
    return len(replicas)
