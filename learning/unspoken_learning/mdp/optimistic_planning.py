"""The default rule, for any seat: optimistic planning on an empirical model.

A cell has n of the N visits of its row, which is its state and prefix. Its mean score is r, and
the next stage's V has the mean u over its visits. With

    w = (1 + ln(N / n) / 5)^2 / n        (the cell's uncertainty)
    Q = r + u + sqrt(a w variance) + (1 - r) b w / (1 + b w) + (left - u) c w / (1 + c w)

where a, b and c are the seat's `Optimism`, the variance is that of the score plus that of V, and
`left` counts the stages after this one. The last two terms add pseudo-visits with the best
possible outcome. They cover what a variance cannot: outcomes not seen yet, and a follower's
mistakes.

A cell is recomputed when its plays at a stage reach a round number, and all cells are when the
episodes do, so the seat plans about 4 log2(T) times in T episodes. `docs/mdps.md` has the
measurements.
"""

import math
from typing import NamedTuple

import numpy as np

from unspoken_learning.argmax import higher, largest, sum_of
from unspoken_learning.mdp import shares_model
from unspoken_learning.mdp.greedy import Greedy, stages_left
from unspoken_learning.mdp.model import SCORES, SQUARES, VISITS, EmpiricalModel
from unspoken_protocol.contract import Briefing, CompiledBriefing
from unspoken_runtime.arrays import Floats
from unspoken_runtime.kernels import inlined, seldom

ROUND_BITS = 3
"""A number is round if it has at most this many significant bits."""
_ALL = -1


class Optimism(NamedTuple):
    """What multiplies the uncertainty in each term of the bonus."""

    variance: float
    score: float
    transition: float

    def times(self, factor: float) -> Optimism:
        return Optimism(*(factor * weight for weight in self))


class OptimisticModel(EmpiricalModel):
    """A model, and how to read Q from it."""

    def __init__(self, briefing: Briefing, optimism: Optimism, *, shared: bool) -> None:
        super().__init__(briefing, shared=shared)
        self._for_variance, self._for_score, self._for_transition = optimism
        self._least_variance = (briefing.sigma / briefing.span) ** 2

    def value(self, row: int, action: int, next_v: Floats, left: int) -> float:
        """Return a cell's Q, given the first cell of its row and the next stage's V."""
        sums = self.sums[row + action]
        if sums[VISITS] == 0:
            return math.inf
        share = 1 / sums[VISITS]
        uncertainty = (1 + 0.2 * math.log(self.visits_of(row) * share)) ** 2 * share
        total, squares = self.next_value_moments(row + action, next_v)
        score, next_value = sums[SCORES] * share, total * share
        variance = max(sums[SQUARES] * share - score**2, self._least_variance)
        variance += max(squares * share - next_value**2, 0.0)
        bonus = math.sqrt(self._for_variance * uncertainty * variance)
        bonus += _pseudo_visit_bonus(1 - score, self._for_score * uncertainty)
        bonus += _pseudo_visit_bonus(left - next_value, self._for_transition * uncertainty)
        return float(score + next_value + bonus)

    def visits_of(self, row: int) -> float:
        return sum_of(self.sums[row : row + self._actions, VISITS])


class OptimisticPlanner(Greedy):
    """Counts `plays`, shaped like Q, and the episodes that have `ended`.

    With `by_stage`, a seat whose model serves all stages keeps one for each stage as well, reads
    it with that optimism, and takes the larger Q of the two.
    """

    def __init__(
        self, briefing: CompiledBriefing, optimism: Optimism, by_stage: Optimism | None = None
    ) -> None:
        super().__init__(briefing, stages_left(briefing))
        self.q[:, :, briefing.allowed] = math.inf
        self.plays = np.zeros(self.q.shape)
        self.ended = 0
        shared = shares_model(briefing)
        self.models = [OptimisticModel(briefing, optimism, shared=shared)]
        if by_stage and shared:
            self.models.append(OptimisticModel(briefing, by_stage, shared=False))
        self.due = np.zeros(briefing.max_delay + 1, bool)
        self.scratch = (*self.scratch, "due")
        self._general_sum = not briefing.shared_objective

    def update(self, stage: int) -> None:
        steps = self.steps
        for model in self.models:
            model.record(steps, stage)
        for piece in range(steps.count):
            state, prefix, action, _, _ = steps.get(stage, piece)
            self.plays[stage, state, prefix, action] += 1
            self.due[piece] = _is_round(int(self.plays[stage, state, prefix, action]))
        for piece in range(steps.count):
            if self.due[piece]:
                state, prefix, action, _, _ = steps.get(stage, piece)
                self.back_up(stage, state, prefix, action)
                self.v[stage, state] = self.state_value(stage, state)
        if stage == len(self.q) - 1:
            for _ in range(steps.count):
                self.ended += 1
                if _is_round(self.ended):
                    self.replan()

    @seldom
    def replan(self) -> None:
        horizon, states, prefixes, _ = self.q.shape
        for stage in range(horizon - 1, -1, -1):
            for state in range(states):
                for prefix in range(prefixes):
                    self.back_up(stage, state, prefix, _ALL)
                self.v[stage, state] = self.state_value(stage, state)

    @seldom
    def back_up(self, stage: int, state: int, prefix: int, only: int) -> None:
        """Recompute a row of Q: `_ALL` of it, or `only` one action and any that looked untried."""
        q, next_v, left = self.q[stage, state, prefix], self.v[stage + 1], len(self.q) - stage - 1
        for action in range(len(q)):
            if q[action] > -math.inf if only == _ALL else action == only or q[action] == math.inf:
                value = -math.inf
                for model in self.models:
                    row = model.cell(stage, state, prefix, 0)
                    value = higher(model.value(row, action, next_v, left), value)
                q[action] = value

    @seldom
    def state_value(self, stage: int, state: int) -> float:
        """In a general-sum game, weigh the leader's actions by how often it plays them."""
        best, total, weights = -math.inf, 0.0, 0.0
        for prefix in range(self._seen):
            value = min(largest(self.q[stage, state, prefix]), len(self.q) - stage)
            best = max(best, value)
            if self._general_sum and value > -math.inf:
                weight = sum_of(self.plays[stage, state, prefix]) ** 2
                total += weight * value
                weights += weight
        return total / weights if weights else best


@inlined
def _is_round(count: int) -> bool:
    return (count & -count) << ROUND_BITS > count


@inlined
def _pseudo_visit_bonus(shortfall: float, weight: float) -> float:
    """Return how far a mean rises with `weight` best-case pseudo-visits for each real visit."""
    return max(shortfall, 0.0) * weight / (1 + weight)
