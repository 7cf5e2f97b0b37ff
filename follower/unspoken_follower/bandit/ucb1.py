"""UCB1: each action once, then the largest `mean + sqrt(c ln(t) / n)`, with c = 2 as published.

There is one such learner for each prefix, and t counts the feedback that it has had.

Auer, Cesa-Bianchi and Fischer, Finite-time Analysis of the Multiarmed Bandit Problem, 2002.
"""

import math

import numpy as np

from unspoken_learning.argmax import argmax, ranked
from unspoken_learning.bandit.choose_ahead import ChoosesAhead
from unspoken_protocol.contract import CompiledBriefing, CompiledFeedback
from unspoken_runtime.kernels import natural, seldom

TOTAL, VISITS = range(2)
MEAN, WIDTH = range(2)
RIVAL, RISE, SCALE = range(3)
_ROUNDING = 1e-12
"""Two ways to compute a bound differ by less than this share of its terms."""


class Ucb1(ChoosesAhead):
    """`arms` and `terms` are `[prefix, field, action]`.

    A bound is `MEAN + SCALE WIDTH`, where the scale is `sqrt(c ln(t))` and the width `1 / sqrt(n)`.
    Most steps repeat the last choice. `leads[prefix]` has the scale at which it was made, and the
    highest `RIVAL` bound, which can `RISE` by only so much a step. The choice stands while its own
    bound is above that.
    """

    scratch = ("terms", "has_terms", "leads", "bounds")

    def __init__(self, briefing: CompiledBriefing, c: float) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.prefixes, 2, briefing.actions))
        self.arms[:, TOTAL] = np.where(briefing.allowed, 0.0, -np.inf)
        self.rounds = np.zeros(briefing.prefixes, np.int64)
        self.terms = np.zeros_like(self.arms)
        self.has_terms = np.zeros(briefing.prefixes, bool)
        self.leads = np.full((briefing.prefixes, 3), np.inf)
        self.bounds = np.zeros(briefing.actions)
        self._c = c

    def learn(self, feedback: CompiledFeedback) -> None:
        prefix, action = feedback.prefix, feedback.action
        arms, lead = self.arms[prefix], self.leads[prefix]
        total, visits = arms[TOTAL, action] + feedback.score, arms[VISITS, action] + 1
        arms[TOTAL, action], arms[VISITS, action] = total, visits
        self.rounds[prefix] += 1
        lead[RIVAL] += lead[RISE]
        if action != self.next_action[prefix]:
            self.keep_terms(prefix, action)
        elif total + lead[SCALE] * math.sqrt(visits) > lead[RIVAL] * visits:
            return
        self.choose(prefix)

    def choose(self, prefix: int) -> None:
        terms, lead, rounds = self.terms[prefix], self.leads[prefix], self.rounds[prefix]
        self.keep_terms(prefix, natural(self.next_action[prefix]))
        exploration = self._c * math.log(rounds)
        scale, best, top, second = math.sqrt(exploration), 0, -math.inf, -math.inf
        for action in range(terms.shape[1]):
            bound = terms[MEAN, action] + scale * terms[WIDTH, action]
            best, top, second = ranked(best, top, second, action, bound)
        margin = _ROUNDING * (abs(top) + scale)
        if self.has_terms[prefix] and top - second > margin:
            # The scale is concave in t, and no width is above 1.
            lead[RIVAL], lead[RISE] = second + margin, self._c / (2 * scale * rounds) + margin
            self.next_action[prefix], lead[SCALE] = best, scale
        else:
            self.next_action[prefix], lead[RIVAL] = self.choose_closely(prefix, exploration), np.inf

    def keep_terms(self, prefix: int, action: int) -> None:
        visits = self.arms[prefix, VISITS, action]
        if visits:
            self.terms[prefix, MEAN, action] = self.arms[prefix, TOTAL, action] / visits
            self.terms[prefix, WIDTH, action] = math.sqrt(1 / visits)

    @seldom
    def choose_closely(self, prefix: int, exploration: float) -> int:
        """Choose among bounds that may tie, and bring all terms up to date."""
        for action in range(len(self.bounds)):
            total, visits = self.arms[prefix, TOTAL, action], self.arms[prefix, VISITS, action]
            if visits:
                self.bounds[action] = (total + math.sqrt(exploration * visits)) / visits
                self.keep_terms(prefix, action)
            else:  # The total is minus infinity if the action is not on offer.
                self.bounds[action] = self.terms[prefix, MEAN, action] = total or math.inf
        self.has_terms[prefix] = True
        return argmax(self.bounds, self.rng)
