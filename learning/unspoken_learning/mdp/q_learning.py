"""Q-learning with a Hoeffding bonus (Jin, Allen-Zhu, Bubeck and Jordan, 2018).

Q and V start at H. On the n-th visit of a cell, with alpha = (H + 1) / (H + n):

    Q += alpha (r + V[h+1](s') + scale / sqrt(n) - Q)        V = min(max Q, H)
"""

import math

import numpy as np

from unspoken_learning.mdp.greedy import Greedy
from unspoken_protocol.contract import CompiledBriefing


class OptimisticQLearning(Greedy):
    def __init__(self, briefing: CompiledBriefing, scale: float) -> None:
        super().__init__(briefing, np.full(briefing.horizon, float(briefing.horizon)))
        self.visits = np.zeros(self.q.shape)
        self._scale = scale

    def update(self, stage: int) -> None:
        horizon = len(self.q)
        for piece in range(self.steps.count):
            state, prefix, action, next_state, score = self.steps.get(stage, piece)
            cell = stage, state, prefix, action
            self.visits[cell] += 1
            bonus = self._scale / math.sqrt(self.visits[cell])
            target = score + self.v[stage + 1, next_state] + bonus
            self.q[cell] += (horizon + 1) / (horizon + self.visits[cell]) * (target - self.q[cell])
            self.v[stage, state] = min(self.best_value(stage, state), horizon)
