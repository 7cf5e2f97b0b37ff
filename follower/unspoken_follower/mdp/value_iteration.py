"""Optimistic value iteration on one empirical model for each stage, after every episode.

    Q = min(ceiling, R + P V[h+1] + root / sqrt(n) + linear * left / n)        V = max Q

`left` counts the stages to go, and a cell that was never visited keeps its first value. The
result is that of a full backward pass, but a stage is recomputed only if the next V has changed.
"""

import math

import numpy as np

from unspoken_learning.mdp.greedy import Greedy
from unspoken_learning.mdp.model import SCORES, VISITS, EmpiricalModel
from unspoken_protocol.contract import CompiledBriefing
from unspoken_runtime.arrays import Floats
from unspoken_runtime.kernels import seldom


class ValueIteration(Greedy):
    """`moved[stage]` marks a change of V that has yet to reach the stage before."""

    def __init__(
        self, briefing: CompiledBriefing, start: Floats, root: float, linear: float, monotone: bool
    ) -> None:
        """If `monotone`, the ceiling is the cell's previous value. Otherwise it is `left`."""
        super().__init__(briefing, start)
        self.model = EmpiricalModel(briefing, shared=False)
        self.moved = np.zeros(briefing.horizon, np.bool_)
        self._root, self._linear, self._monotone = root, linear, monotone

    def update(self, stage: int) -> None:
        self.model.record(self.steps, stage)
        for piece in range(self.steps.count):
            self.back_up(stage, self.steps.get(stage, piece).state)
            if stage < len(self.q) - 1:
                continue
            for earlier in range(stage - 1, -1, -1):
                if self.moved[earlier + 1]:
                    self.moved[earlier + 1] = False
                    for state in range(self.q.shape[1]):
                        self.back_up(earlier, state)

    @seldom
    def back_up(self, stage: int, state: int) -> None:
        left, q, model = len(self.q) - stage, self.q[stage, state], self.model
        for prefix in range(q.shape[0]):
            for action in range(q.shape[1]):
                cell = model.cell(stage, state, prefix, action)
                visits = model.sums[cell, VISITS]
                if visits > 0:
                    next_total, _ = model.next_value_moments(cell, self.v[stage + 1])
                    total = model.sums[cell, SCORES] + next_total
                    total += self._root * math.sqrt(visits) + self._linear * left
                    ceiling = q[prefix, action] if self._monotone else left
                    q[prefix, action] = min(total / visits, ceiling)
        best = self.best_value(stage, state)
        self.moved[stage] |= best != self.v[stage, state]
        self.v[stage, state] = best
