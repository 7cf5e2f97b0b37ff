"""The default rule, for any seat: optimistic planning on an empirical model."""

import math

from unspoken_learning.mdp.greedy import Greedy, best_value, stages_left
from unspoken_learning.mdp.model import SCORES, VISITS, WEIGHT, Counts, Model, moments_ahead
from unspoken_protocol.arrays import Floats, Ints
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.kernels import kernel
from unspoken_protocol.messages import Feedback


class Default(Greedy):
    def __init__(self, briefing: Briefing, *, inflation: float = 1.0) -> None:
        super().__init__(briefing, stages_left(briefing))
        leads = bool(briefing.below)
        self.model = Model(briefing, shared=briefing.stationary and not leads, fading=leads)
        self._below = max(1.0, inflation * briefing.actions_below) if leads else 1.0

    def learn(self, feedback: Feedback) -> None:
        contexts = self._briefing.context(feedback.earlier_actions, len(feedback.replica))
        self.model.record(feedback, contexts)
        if feedback.stage == self._briefing.horizon - 1:
            _plan(self.model.counts, self._q, self.v, self._below, self._seen, feedback.replica)


class Uninflated(Default):
    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing, inflation=0.0)


@kernel
def _plan(counts: Counts, q: Floats, v: Floats, below: float, seen: int, replicas: Ints) -> None:
    _, horizon, states, contexts, actions = q.shape
    for replica in replicas:
        for stage in range(horizon - 1, -1, -1):
            cell, left = stage * counts.stride, horizon - stage
            for state in range(states):
                values = q[replica, stage, state]
                for context in range(contexts):
                    for action in range(actions):
                        tally = counts.tallies[replica, cell]
                        if tally[VISITS] > 0:
                            ahead, _ = moments_ahead(counts, replica, cell, v[replica, stage + 1])
                            n = tally[VISITS] / below
                            bonus = 0.5 * (1 / math.sqrt(n) + left / n)
                            mean = (tally[SCORES] + ahead) / tally[WEIGHT]
                            values[context, action] = min(mean + bonus, left)
                        cell += 1
                v[replica, stage, state] = best_value(values, seen)
