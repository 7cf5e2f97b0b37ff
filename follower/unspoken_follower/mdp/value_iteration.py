"""Optimistic value iteration on one empirical model for each stage, after every episode.

    Q = min(ceiling, R + P V[h+1] + root / sqrt(n) + linear * left / n)        V = max Q

`left` counts the stages to go, and a cell that was never visited keeps its first value. The
result is that of a full backward pass, but a stage is recomputed only if the next V has changed.
"""

import math
from typing import NamedTuple

import numpy as np

from unspoken_learning.mdp.greedy import Greedy, best_value
from unspoken_learning.mdp.model import SCORES, VISITS, Counts, EmpiricalModel, next_value_moments
from unspoken_learning.mdp.steps import Steps
from unspoken_protocol.contract import Briefing
from unspoken_runtime.arrays import Flags, Floats
from unspoken_runtime.kernels import inlined, kernel


class Rule(NamedTuple):
    root: float
    linear: float
    monotone: bool
    """Whether the ceiling is the cell's previous value. Otherwise it is `left`."""


class ValueIteration(Greedy):
    """`moved[replica, stage]` marks a change of V that has yet to reach the stage before."""

    def __init__(self, briefing: Briefing, start: Floats, rule: Rule) -> None:
        super().__init__(briefing, start)
        self.model = EmpiricalModel(briefing, shared=False)
        self.moved = np.zeros((briefing.replicas, briefing.horizon), np.bool_)
        self._rule = rule

    def update(self, steps: Steps) -> None:
        self.model.record(steps)
        _plan(self.model.counts, self._q, self.v, self.moved, self._rule, self._seen, steps)


@inlined
def _back_up(
    counts: Counts, q: Floats, v: Floats, rule: Rule, seen: int, at: tuple[int, int, int]
) -> bool:
    """Recompute the values at a replica, stage and state, and return whether V has changed."""
    replica, stage, state = at
    _, horizon, _, prefixes, actions = q.shape
    left, values = horizon - stage, q[at]
    cell = stage * counts.stride + state * prefixes * actions
    for prefix in range(prefixes):
        for action in range(actions):
            visits = counts.sums[replica, cell, VISITS]
            if visits > 0:
                next_total, _ = next_value_moments(counts, replica, cell, v[replica, stage + 1])
                total = counts.sums[replica, cell, SCORES] + next_total
                total += rule.root * math.sqrt(visits) + rule.linear * left
                ceiling = values[prefix, action] if rule.monotone else left
                values[prefix, action] = min(total / visits, ceiling)
            cell += 1
    before: float = v[at]
    v[at] = best = best_value(values, seen)
    return best != before


@kernel
def _plan(
    counts: Counts, q: Floats, v: Floats, moved: Flags, rule: Rule, seen: int, steps: Steps
) -> None:
    stage = steps.stage
    for piece, replica in enumerate(steps.replica):
        at = (replica, stage, steps.state[piece])
        moved[replica, stage] |= _back_up(counts, q, v, rule, seen, at)
        if stage < q.shape[1] - 1:
            continue
        for earlier in range(stage - 1, -1, -1):
            if moved[replica, earlier + 1]:
                moved[replica, earlier + 1] = False
                for state in range(q.shape[2]):
                    at = (replica, earlier, state)
                    moved[replica, earlier] |= _back_up(counts, q, v, rule, seen, at)
