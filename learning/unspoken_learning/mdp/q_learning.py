"""Q-learning with a Hoeffding bonus (Jin, Allen-Zhu, Bubeck and Jordan, 2018).

Q and V start at H. On the n-th visit of a cell, with alpha = (H + 1) / (H + n):

    Q += alpha (r + V[h+1](s') + scale / sqrt(n) - Q)        V = min(max Q, H)
"""

import math

import numpy as np

from unspoken_learning.mdp.greedy import Greedy, best_value
from unspoken_learning.mdp.steps import Steps
from unspoken_protocol.contract import Briefing
from unspoken_runtime.arrays import Floats
from unspoken_runtime.kernels import kernel


class OptimisticQLearning(Greedy):
    def __init__(self, briefing: Briefing, scale: float) -> None:
        super().__init__(briefing, np.full(briefing.horizon, float(briefing.horizon)))
        self.visits = np.zeros(self._q.shape)
        self._scale = scale

    def update(self, steps: Steps) -> None:
        _update(self._q, self.v, self.visits, self._seen, self._scale, steps)


@kernel
def _update(q: Floats, v: Floats, visits: Floats, seen: int, scale: float, steps: Steps) -> None:
    stage, horizon = steps.stage, q.shape[1]
    for piece, replica in enumerate(steps.replica):
        state = steps.state[piece]
        cell = (replica, stage, state, steps.prefix[piece], steps.action[piece])
        visits[cell] += 1
        bonus = scale / math.sqrt(visits[cell])
        target = steps.score[piece] + v[replica, stage + 1, steps.next_state[piece]] + bonus
        q[cell] += (horizon + 1) / (horizon + visits[cell]) * (target - q[cell])
        v[replica, stage, state] = min(best_value(q[replica, stage, state], seen), horizon)
