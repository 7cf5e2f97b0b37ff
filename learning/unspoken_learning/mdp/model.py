"""The empirical model of an MDP as one seat sees it, for each replica. It is sparse.

A *cell* is a layer, a state, a prefix and an own action, numbered row by row. A model has one
layer for each stage, or one for all. A cell keeps the next states that it has led to in a small
hash table, a block of its replica's pool; a full block moves to the pool's end and doubles.
"""

from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from unspoken_learning.mdp import FIRST_BLOCK
from unspoken_learning.mdp.steps import Steps
from unspoken_protocol.contract import Briefing
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.kernels import inlined, kernel
from unspoken_runtime.stateful import Stateful

VISITS, SCORES, SQUARES = range(3)
FIRST, CAPACITY = range(2)
_STATE_BITS = 20
_ONE_VISIT = 1 << _STATE_BITS


class Counts(NamedTuple):
    """A model's arrays, as kernels take them."""

    sums: Floats
    """`[replica, cell, field]`: its visits, and the sums of their scores and squared scores."""
    blocks: NDArray[np.int32]
    """`[replica, cell, field]`: the first entry of the cell's block, and how many it has."""
    pool: Ints
    """`[replica, entry]`: a next state and how many visits led there; see `unpack`."""
    stride: int
    """The cells from one stage's layer to the next: 0 if all stages share one."""


class EmpiricalModel(Stateful):
    """See `Counts` for the arrays. `used[replica]` counts the entries taken from the pool."""

    growing: ClassVar = {"pool": 1}
    former_names: ClassVar = {"sums": "tallies"}

    def __init__(self, briefing: Briefing, *, shared: bool) -> None:
        layer = briefing.states * briefing.prefixes * briefing.actions
        cells = layer if shared else layer * briefing.horizon
        self.sums = np.zeros((briefing.replicas, cells, 3))
        self.blocks = np.zeros((briefing.replicas, cells, 2), np.int32)
        self.pool = np.zeros((briefing.replicas, FIRST_BLOCK), np.int64)
        self.used = np.zeros(briefing.replicas, np.int64)
        self._stride = 0 if shared else layer
        self._prefixes, self._actions = briefing.prefixes, briefing.actions
        # An empty call compiles the kernel now, so that no step has to wait for it.
        _record_rest(self.counts, self.used, np.empty((0, 3), np.int64))

    @property
    def counts(self) -> Counts:
        return Counts(self.sums, self.blocks, self.pool, self._stride)

    def record(self, steps: Steps) -> None:
        """Count each step, making room as needed."""
        rest = np.empty((len(steps.replica), 3), np.int64)
        rest = rest[: _record(self.counts, self._prefixes, self._actions, steps, rest)]
        while len(rest) and len(rest := rest[_record_rest(self.counts, self.used, rest) :]):
            self.pool = np.pad(self.pool, ((0, 0), (0, self.pool.shape[1] // 2)))


@inlined
def unpack(entry: int) -> tuple[int, int]:
    """Return an entry's next state and its visits. An entry that is not in use has no visits."""
    return entry & (_ONE_VISIT - 1), entry >> _STATE_BITS


@inlined
def block_of(counts: Counts, replica: int, cell: int) -> tuple[int, int]:
    """Return where a cell's entries begin and end in its replica's pool."""
    first = counts.blocks[replica, cell, FIRST]
    return first, first + counts.blocks[replica, cell, CAPACITY]


@inlined
def next_value_moments(
    counts: Counts, replica: int, cell: int, values: Floats
) -> tuple[float, float]:
    """Return the sums of `values[next state]` and of its square over a cell's visits."""
    first, end = block_of(counts, replica, cell)
    total = squares = 0.0
    for slot in range(first, end):
        # An unsigned index spares the check for a negative one, in the hottest loop of all.
        successor, visits = unpack(counts.pool[replica, np.uint64(slot)])
        part = visits * values[successor]
        total += part
        squares += part * values[successor]
    return total, squares


@inlined
def _probe(pool: Ints, first: int, room: int, successor: int) -> int:
    """Return the slot of a block that holds a next state, or else a free slot, or else -1."""
    for probe in range(room):
        slot = first + ((successor + probe) & (room - 1))
        if (pool[slot] == 0) | (unpack(pool[slot])[0] == successor):
            return slot
    return -1


@inlined
def _slot_for(counts: Counts, used: Ints, replica: int, cell: int, successor: int) -> int:
    """Find or allocate a slot for a cell's next state. Return -1 if the pool is too small."""
    pool = counts.pool[replica]
    first, end = block_of(counts, replica, cell)
    slot = _probe(pool, first, end - first, successor)
    if slot >= 0:
        return slot
    moved, room = used[replica], max(2 * (end - first), FIRST_BLOCK)
    if moved + room > len(pool):
        return -1
    for old in range(first, end):
        pool[_probe(pool, moved, room, unpack(pool[old])[0])] = pool[old]
    counts.blocks[replica, cell, FIRST], counts.blocks[replica, cell, CAPACITY] = moved, room
    used[replica] += room
    return _probe(pool, moved, room, successor)


@kernel
def _record(counts: Counts, prefixes: int, actions: int, steps: Steps, rest: Ints) -> int:
    """Add the steps to the sums, and count each next state that is found at the first probe.

    List the others in `rest` as replica, cell and next state, and return how many they are. With
    no branch to mispredict, the processor fetches many replicas' memory at once.
    """
    count = 0
    for piece, replica in enumerate(steps.replica):
        successor, score = steps.next_state[piece], steps.score[piece]
        row = steps.state[piece] * prefixes + steps.prefix[piece]
        cell = steps.stage * counts.stride + row * actions + steps.action[piece]
        sums = counts.sums[replica, cell]
        sums[VISITS] += 1
        sums[SCORES] += score
        sums[SQUARES] += score**2
        first, end = block_of(counts, replica, cell)
        slot = first + (successor & max(end - first - 1, 0))
        entry = counts.pool[replica, slot]
        found = (end > first) & (entry > 0) & (unpack(entry)[0] == successor)
        counts.pool[replica, slot] = entry + found * _ONE_VISIT
        rest[count, 0], rest[count, 1], rest[count, 2] = replica, cell, successor
        count += 1 - found
    return count


@kernel
def _record_rest(counts: Counts, used: Ints, rest: Ints) -> int:
    """Count the next states that `_record` left, and return for how many there was room."""
    for done in range(len(rest)):
        replica, cell, successor = rest[done, 0], rest[done, 1], rest[done, 2]
        slot = _slot_for(counts, used, replica, cell, successor)
        if slot < 0:
            return done
        counts.pool[replica, slot] = (counts.pool[replica, slot] | successor) + _ONE_VISIT
    return len(rest)
