"""UCB1: each action once, then the largest `mean + sqrt(c ln(t) / n)`, with c = 2 as published.

There is one such learner for each prefix, and t counts the feedback that it has had.

Auer, Cesa-Bianchi and Fischer, Finite-time Analysis of the Multiarmed Bandit Problem, 2002.
"""

import math

import numpy as np

from unspoken_learning.argmax import argmax_and_runner_up
from unspoken_learning.bandit.choose_ahead import ChoosesAhead
from unspoken_learning.bandit.logarithms import log_of, logarithms
from unspoken_protocol.contract import CompiledBriefing, CompiledFeedback

TOTAL, VISITS = range(2)
RIVAL, RISE, SCALE = range(3)
_ROUNDING = 1e-12
"""Two ways to compute a bound differ by less than this share of it."""


class Ucb1(ChoosesAhead):
    """`arms` is `[prefix, field, action]`.

    Most steps repeat the last choice. `leads[prefix]` has the `SCALE`, `sqrt(c ln(t))`, at which it
    was made, and the highest `RIVAL` bound, which can `RISE` by only so much a step. The choice
    stands while its own bound is above that.
    """

    scratch, temporary = ("leads",), ("bounds",)

    def __init__(self, briefing: CompiledBriefing, c: float) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.prefixes, 2, briefing.actions))
        self.arms[:, TOTAL] = np.where(briefing.allowed, 0.0, -np.inf)
        self.rounds = np.zeros(briefing.prefixes, np.int64)
        self.leads = np.full((briefing.prefixes, 3), np.inf)
        self.bounds = np.zeros(briefing.actions)
        self._c, self._logs = c, logarithms()

    def learn(self, feedback: CompiledFeedback) -> None:
        prefix, action = feedback.prefix, feedback.action
        arms, lead = self.arms[prefix], self.leads[prefix]
        total, visits = arms[TOTAL, action] + feedback.score, arms[VISITS, action] + 1
        arms[TOTAL, action], arms[VISITS, action] = total, visits
        self.rounds[prefix] += 1
        lead[RIVAL] += lead[RISE]
        ahead = total + lead[SCALE] * math.sqrt(visits) > lead[RIVAL] * visits
        if not (ahead and action == self.next_action[prefix]):
            self.choose(prefix)

    def choose(self, prefix: int) -> None:
        arms, lead, rounds = self.arms[prefix], self.leads[prefix], self.rounds[prefix]
        exploration, bounds = self._c * log_of(rounds, self._logs), self.bounds
        for action in range(len(bounds)):
            total, visits = arms[TOTAL, action], arms[VISITS, action]
            bound = (total + math.sqrt(exploration * visits)) / visits
            # An untried action's total is 0, or minus infinity if it is not on offer.
            bounds[action] = bound if visits else total if total else math.inf
        self.next_action[prefix], rival = argmax_and_runner_up(bounds, self.rng)
        scale = math.sqrt(exploration)
        margin = _ROUNDING * (abs(rival) + scale)
        # The scale is concave in t, and a bound rises no faster than it does.
        rise = self._c / (2 * scale * rounds)
        lead[RIVAL], lead[RISE], lead[SCALE] = rival + margin, rise + margin, scale
