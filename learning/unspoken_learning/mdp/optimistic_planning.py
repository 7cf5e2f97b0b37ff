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

from unspoken_learning.argmax import largest, sum_of
from unspoken_learning.mdp import shares_model
from unspoken_learning.mdp.greedy import Greedy, stages_left
from unspoken_learning.mdp.model import (
    SCORES,
    SQUARES,
    VISITS,
    Counts,
    EmpiricalModel,
    next_value_moments,
)
from unspoken_learning.mdp.steps import Steps
from unspoken_protocol.contract import Briefing
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.kernels import inlined, kernel

ROUND_BITS = 3
"""A number is round if it has at most this many significant bits."""
_ALL = -1


class Optimism(NamedTuple):
    """What multiplies the uncertainty in each term of the bonus."""

    variance: float
    score: float
    transition: float

    def times(self, factor: float) -> "Optimism":
        return Optimism(*(factor * weight for weight in self))


class Estimator(NamedTuple):
    """A model, and how to read Q from it."""

    counts: Counts
    optimism: Optimism
    least_variance: float


class Tables(NamedTuple):
    """A learner's arrays, as kernels take them."""

    q: Floats
    v: Floats
    plays: Floats
    ended: Ints
    seen: int
    """The number of prefixes that are not a miss."""
    predicts: bool
    """Whether V weighs the leader's actions by how often it plays them, or takes the best one."""


class OptimisticPlanner(Greedy):
    """Counts `plays`, shaped like Q, and the episodes that have `ended[replica]`.

    With `by_stage`, a seat whose model serves all stages keeps one for each stage as well, reads
    it with that optimism, and takes the larger Q of the two.
    """

    def __init__(
        self, briefing: Briefing, optimism: Optimism, by_stage: Optimism | None = None
    ) -> None:
        super().__init__(briefing, stages_left(briefing))
        self._q[:, :, :, briefing.allowed] = math.inf
        self.plays = np.zeros(self._q.shape)
        self.ended = np.zeros(briefing.replicas, np.int64)
        shared = shares_model(briefing)
        self.models = [EmpiricalModel(briefing, shared=shared)]
        self._optimisms = [optimism]
        if by_stage and shared:
            self.models.append(EmpiricalModel(briefing, shared=False))
            self._optimisms.append(by_stage)
        self._least_variance = (briefing.sigma / briefing.span) ** 2
        self._predicts = not briefing.shared_objective

    def update(self, steps: Steps) -> None:
        for model in self.models:
            model.record(steps)
        due = np.empty(len(steps.replica), np.int64)
        count = _count_plays(self.plays, steps, due)
        if count or steps.stage == self._briefing.horizon - 1:
            estimators = [
                Estimator(model.counts, optimism, self._least_variance)
                for model, optimism in zip(self.models, self._optimisms, strict=True)
            ]
            tables = Tables(self._q, self.v, self.plays, self.ended, self._seen, self._predicts)
            _update(estimators[0], estimators[-1], len(estimators) > 1, tables, steps, due[:count])


@inlined
def _is_round(count: int) -> bool:
    return (count & -count) << ROUND_BITS > count


@inlined
def _value(
    estimator: Estimator, replica: int, cell: int, row_visits: float, values: Floats, left: int
) -> float:
    """Return a cell's Q, given the next stage's `values[state]`."""
    sums, optimism = estimator.counts.sums[replica, cell], estimator.optimism
    if sums[VISITS] == 0:
        return math.inf
    share = 1 / sums[VISITS]
    uncertainty = (1 + 0.2 * math.log(row_visits * share)) ** 2 * share
    total, squares = next_value_moments(estimator.counts, replica, cell, values)
    score, next_value = sums[SCORES] * share, total * share
    variance = max(sums[SQUARES] * share - score**2, estimator.least_variance)
    variance += max(squares * share - next_value**2, 0.0)
    bonus = math.sqrt(optimism.variance * uncertainty * variance)
    bonus += _pseudo_visit_bonus(1 - score, optimism.score * uncertainty)
    bonus += _pseudo_visit_bonus(left - next_value, optimism.transition * uncertainty)
    return float(score + next_value + bonus)


@inlined
def _pseudo_visit_bonus(shortfall: float, weight: float) -> float:
    """Return how far a mean rises with `weight` best-case pseudo-visits for each real visit."""
    return max(shortfall, 0.0) * weight / (1 + weight)


@inlined
def _back_up(
    main: Estimator,
    by_stage: Estimator,
    both: bool,
    tables: Tables,
    at: tuple[int, int, int, int],
    only: int,
) -> None:
    """Recompute Q at a replica, stage, state and prefix.

    Unless `only` is `_ALL`, do so for that action alone, and for any that looked untried.
    """
    replica, stage, state, prefix = at
    _, horizon, _, prefixes, actions = tables.q.shape
    row = (state * prefixes + prefix) * actions
    first, second = stage * main.counts.stride + row, stage * by_stage.counts.stride + row
    visits = sum_of(main.counts.sums[replica, first : first + actions, VISITS])
    visits_here = sum_of(by_stage.counts.sums[replica, second : second + actions, VISITS])
    q, next_v, left = tables.q[at], tables.v[replica, stage + 1], horizon - stage - 1
    for action in range(actions):
        if (q[action] > -math.inf) if only == _ALL else (action == only or q[action] == math.inf):
            value = -math.inf
            if both:
                value = _value(by_stage, replica, second + action, visits_here, next_v, left)
            if value < math.inf:
                value = max(value, _value(main, replica, first + action, visits, next_v, left))
            q[action] = value


@inlined
def _state_value(tables: Tables, replica: int, stage: int, state: int) -> float:
    left = tables.q.shape[1] - stage
    best, total, weights = -math.inf, 0.0, 0.0
    for prefix in range(tables.seen):
        value = min(largest(tables.q[replica, stage, state, prefix]), left)
        best = max(best, value)
        if tables.predicts and value > -math.inf:
            weight = sum_of(tables.plays[replica, stage, state, prefix]) ** 2
            total += weight * value
            weights += weight
    return total / weights if weights else best


@inlined
def _replan(main: Estimator, by_stage: Estimator, both: bool, tables: Tables, replica: int) -> None:
    _, horizon, states, prefixes, _ = tables.q.shape
    for stage in range(horizon - 1, -1, -1):
        for state in range(states):
            for prefix in range(prefixes):
                _back_up(main, by_stage, both, tables, (replica, stage, state, prefix), _ALL)
            tables.v[replica, stage, state] = _state_value(tables, replica, stage, state)


@kernel
def _count_plays(plays: Floats, steps: Steps, due: Ints) -> int:
    """List in `due` the pieces whose cells are to be recomputed, and return how many they are."""
    count = 0
    for piece, replica in enumerate(steps.replica):
        cell = (replica, steps.stage, steps.state[piece], steps.prefix[piece], steps.action[piece])
        plays[cell] += 1
        due[count] = piece
        count += _is_round(int(plays[cell]))
    return count


@kernel
def _update(
    main: Estimator, by_stage: Estimator, both: bool, tables: Tables, steps: Steps, due: Ints
) -> None:
    stage = steps.stage
    for piece in due:
        replica, state = steps.replica[piece], steps.state[piece]
        at = (replica, stage, state, steps.prefix[piece])
        _back_up(main, by_stage, both, tables, at, steps.action[piece])
        tables.v[replica, stage, state] = _state_value(tables, replica, stage, state)
    if stage == tables.q.shape[1] - 1:
        for replica in steps.replica:
            tables.ended[replica] += 1
            if _is_round(tables.ended[replica]):
                _replan(main, by_stage, both, tables, replica)
