"""The empirical model of an MDP as one seat sees it. It is sparse.

A *cell* is a layer, a state, a prefix and an own action, numbered row by row. A model has one
layer for each stage, or one for all. A cell keeps the next states that it has led to in a small
hash table, a block of the model's pool; a full block moves to the pool's end and doubles.
"""

from typing import ClassVar

import numpy as np

from unspoken_learning.mdp import FIRST_BLOCK, most_entries
from unspoken_learning.mdp.steps import Steps
from unspoken_protocol.contract import Briefing
from unspoken_runtime.arrays import Floats
from unspoken_runtime.compiled.attributes import Compiled
from unspoken_runtime.kernels import inlined, seldom

VISITS, SCORES, SQUARES = range(3)
FIRST, CAPACITY = range(2)
_STATE_BITS = 20
_ONE_VISIT = 1 << _STATE_BITS


class EmpiricalModel(Compiled):
    growing: ClassVar = {"pool": 1}
    former_names: ClassVar = {"sums": "tallies"}

    def __init__(self, briefing: Briefing, *, shared: bool) -> None:
        layer = briefing.states * briefing.prefixes * briefing.actions
        cells = layer if shared else layer * briefing.horizon
        self.sums = np.zeros((cells, 3))
        """`[cell, field]`: its visits, and the sums of their scores and squared scores."""
        self.blocks = np.zeros((cells, 2), np.int32)
        """`[cell, field]`: the first entry of the cell's block, and how many it has."""
        self.pool = np.zeros(most_entries(briefing, cells), np.int64)
        """Next states, each with the visits that led there. Only the `used` part takes memory."""
        self.used = 0
        self._stride = 0 if shared else layer
        self._prefixes, self._actions = briefing.prefixes, briefing.actions

    def cell(self, stage: int, state: int, prefix: int, action: int) -> int:
        return stage * self._stride + (state * self._prefixes + prefix) * self._actions + action

    def block_of(self, cell: int) -> tuple[int, int]:
        """Return where a cell's entries begin and end in the pool."""
        first = self.blocks[cell, FIRST]
        return first, first + self.blocks[cell, CAPACITY]

    def record(self, steps: Steps, stage: int) -> None:
        for piece in range(steps.count):
            state, prefix, action, successor, score = steps.get(stage, piece)
            cell = self.cell(stage, state, prefix, action)
            sums = self.sums[cell]
            sums[VISITS] += 1
            sums[SCORES] += score
            sums[SQUARES] += score**2
            slot = self.slot_for(cell, successor)
            if slot < 0:
                self.enlarge(cell)
                slot = self.slot_for(cell, successor)
            self.pool[slot] = (self.pool[slot] | successor) + _ONE_VISIT

    def next_value_moments(self, cell: int, values: Floats) -> tuple[float, float]:
        """Return the sums of `values[next state]` and of its square over a cell's visits."""
        first, end = self.block_of(cell)
        total = squares = 0.0
        for slot in range(first, end):
            # An unsigned index spares the check for a negative one, in the hottest loop of all.
            successor, visits = unpack(self.pool[np.uint64(slot)])
            part = visits * values[successor]
            total += part
            squares += part * values[successor]
        return total, squares

    def slot_for(self, cell: int, successor: int) -> int:
        """Return the slot of a cell's block that holds a next state, or else a free one, or -1."""
        first, end = self.block_of(cell)
        for probe in range(end - first):
            slot = first + ((successor + probe) & (end - first - 1))
            if (self.pool[slot] == 0) | (unpack(self.pool[slot])[0] == successor):
                return slot
        return -1

    @seldom
    def enlarge(self, cell: int) -> None:
        first, end = self.block_of(cell)
        room = max(2 * (end - first), FIRST_BLOCK)
        if self.used + room > len(self.pool):
            raise ValueError("the seat was sent more feedback than its run has steps")
        self.blocks[cell, FIRST], self.blocks[cell, CAPACITY] = self.used, room
        self.used += room
        for old in range(first, end):
            self.pool[self.slot_for(cell, unpack(self.pool[old])[0])] = self.pool[old]


@inlined
def unpack(entry: int) -> tuple[int, int]:
    """Return an entry's next state and its visits. An entry that is not in use has no visits."""
    return entry & (_ONE_VISIT - 1), entry >> _STATE_BITS
