"""The default rule, for any seat: optimistic planning on an empirical model.

A cell has n of its state's N visits, and B joint actions below it. Its mean score is r, and the
next stage's V has the mean u over its visits. With w = B (N / n)^(1/4) / n,

    Q = r + u + sqrt(w variance / 4) + (1 - r) w / (w + 1) + (top - u) w / (w + 20)

The variance is that of the score plus that of V, and `top` is the next stage's best V in a state
that was visited. The last two terms are imagined visits that went as well as any could. They
cover what the variance cannot: outcomes not seen yet, and a follower's early mistakes.

Each step recomputes its own cell. All cells are recomputed when the episodes have grown by a
sixteenth, so a run of T episodes plans about 16 ln T times. `docs/mdps.md` has the evidence.
"""

import math
from typing import NamedTuple

import numpy as np

from unspoken_learning.choice import largest
from unspoken_learning.mdp import shares_model
from unspoken_learning.mdp.greedy import Greedy, best_value, stages_left
from unspoken_learning.mdp.model import (
    SCORES,
    SQUARES,
    VISITS,
    Counts,
    Model,
    moments_ahead,
    state_visits,
)
from unspoken_protocol.arrays import Floats, Ints
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.kernels import inlined, kernel
from unspoken_protocol.messages import Feedback

VARIANCE_SHARE = 0.25
SCORE_VISITS = 1.0
TRANSITION_VISITS = 0.05
PLAN_SPACING = 16


class Rule(NamedTuple):
    below: float
    """B, the inflation."""
    least_variance: float
    """Of a score."""
    forced: float
    """A cell counts as untried while n < forced * sqrt(N)."""
    seen: int


class Plan(NamedTuple):
    """A learner's arrays, as kernels take them."""

    q: Floats
    v: Floats
    tops: Floats
    habits: Floats
    clocks: Ints
    terms: Floats


class Optimist(Greedy):
    """Beside the model and the values, it keeps:

    - `tops[replica, stage]`, as of the last plan;
    - `clocks[replica]`: the episodes that have ended, and at how many the next plan is due;
    - `habits[replica, stage, state, context]`: how often the leader chose each action, the n-th
      time weighing n. Only a follower with its own objective has these: its V averages over them,
      where a teammate's takes the best.
    """

    def __init__(self, briefing: Briefing, *, below: float = 1.0, forced: float = 0.0) -> None:
        super().__init__(briefing, stages_left(briefing))
        self._q[:] = math.inf
        self.model = Model(briefing, shared=shares_model(briefing))
        self.tops = self.v[:, :, 0].copy()
        self.clocks = np.zeros((briefing.replicas, 2), np.int64)
        predicts = bool(briefing.above) and not briefing.shared_objective
        self.habits = np.zeros((*self._q.shape[:3], self._seen * predicts))
        self._terms = np.empty((self._q[0, 0].size, 4))
        self._rule = Rule(below, (briefing.sigma / briefing.span) ** 2, forced, self._seen)

    def learn(self, feedback: Feedback) -> None:
        contexts = self._briefing.context(feedback.earlier_actions, len(feedback.replica))
        self.model.record(feedback, contexts)
        _learn(
            self.model.counts,
            Plan(self._q, self.v, self.tops, self.habits, self.clocks, self._terms),
            self._rule, feedback.stage, feedback.replica, feedback.state, contexts, feedback.action,
        )  # fmt: skip


@inlined
def _prepare(tally: Floats, arrivals: float, rule: Rule, terms: Floats) -> None:
    """Work out the parts of a cell's Q that are the same at every stage, for `_value`."""
    visits = tally[VISITS]
    if visits == 0 or visits**2 < rule.forced**2 * arrivals:
        terms[0], terms[1], terms[2], terms[3] = math.inf, 0.0, 0.0, 0.0
        return
    share = 1 / visits
    doubt = rule.below * math.sqrt(math.sqrt(arrivals * share)) * share
    score = tally[SCORES] * share
    terms[0] = score + max(1 - score, 0.0) * doubt / (doubt + 1 / SCORE_VISITS)
    terms[1] = max(tally[SQUARES] * share - score**2, rule.least_variance)
    terms[2] = doubt
    terms[3] = share


@inlined
def _value(terms: Floats, moments: tuple[float, float], top: float) -> float:
    hoped_score, score_variance, doubt, share = terms[0], terms[1], terms[2], terms[3]
    ahead = moments[0] * share
    variance = score_variance + max(moments[1] * share - ahead**2, 0.0)
    hoped_ahead = ahead + max(top - ahead, 0.0) * doubt / (doubt + 1 / TRANSITION_VISITS)
    return float(hoped_score + hoped_ahead + math.sqrt(VARIANCE_SHARE * doubt * variance))


@inlined
def _state_value(q: Floats, habits: Floats, seen: int, left: float) -> float:
    """Return V from `q[context, action]`."""
    total = weight = 0.0
    for context, habit in enumerate(habits):
        total += habit * min(largest(q[context]), left)
        weight += habit
    return total / weight if weight else min(best_value(q, seen), left)


@kernel
def _replan(counts: Counts, plan: Plan, rule: Rule, replica: int) -> None:
    _, horizon, states, contexts, actions = plan.q.shape
    width = contexts * actions
    for stage in range(horizon - 1, -1, -1):
        ahead, top = plan.v[replica, stage + 1], plan.tops[replica, stage + 1]
        best = 0.0
        for state in range(states):
            first = stage * counts.stride + state * width
            arrivals = state_visits(counts, replica, first, width)
            if arrivals == 0:
                continue
            q = plan.q[replica, stage, state]
            for context in range(contexts):
                for action in range(actions):
                    offset = context * actions + action
                    terms = plan.terms[state * width + offset]
                    if counts.stride or stage == horizon - 1:
                        _prepare(counts.tallies[replica, first + offset], arrivals, rule, terms)
                    moments = moments_ahead(counts, replica, first + offset, ahead)
                    q[context, action] = _value(terms, moments, top)
            habits = plan.habits[replica, stage, state]
            value = _state_value(q, habits, rule.seen, horizon - stage)
            plan.v[replica, stage, state] = value
            best = max(best, value)
        plan.tops[replica, stage] = best


@kernel
def _learn(
    counts: Counts,
    plan: Plan,
    rule: Rule,
    stage: int,
    replicas: Ints,
    states: Ints,
    contexts: Ints,
    actions: Ints,
) -> None:
    left, width = plan.q.shape[1] - stage, plan.q.shape[3] * plan.q.shape[4]
    for piece, replica in enumerate(replicas):
        state, context, action = states[piece], contexts[piece], actions[piece]
        first = stage * counts.stride + state * width
        cell = first + context * plan.q.shape[4] + action
        arrivals = state_visits(counts, replica, first, width)
        _prepare(counts.tallies[replica, cell], arrivals, rule, plan.terms[0])
        moments = moments_ahead(counts, replica, cell, plan.v[replica, stage + 1])
        q, habits = plan.q[replica, stage, state], plan.habits[replica, stage, state]
        q[context, action] = _value(plan.terms[0], moments, plan.tops[replica, stage + 1])
        if context < len(habits):
            habits[context] += arrivals
        plan.v[replica, stage, state] = _state_value(q, habits, rule.seen, left)
        if left == 1:
            plan.clocks[replica, 0] = ended = plan.clocks[replica, 0] + 1
            if ended >= plan.clocks[replica, 1]:
                plan.clocks[replica, 1] = ended + ended // PLAN_SPACING + 1
                _replan(counts, plan, rule, replica)
