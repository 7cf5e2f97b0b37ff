"""UCB1: each action once, then the largest `mean + sqrt(c ln(t) / n)`, with c = 2 as published.

There is one such learner for each prefix, and t counts the feedback that it has had.

Auer, Cesa-Bianchi and Fischer, Finite-time Analysis of the Multiarmed Bandit Problem, 2002.
"""

import math

import numpy as np

from unspoken_learning.argmax import argmax, ranked
from unspoken_learning.bandit.choose_ahead import ChoosesAhead
from unspoken_protocol.contract import CompiledBriefing, CompiledFeedback

TOTAL, VISITS = range(2)
MEAN, WIDTH = range(2)
_LOGS = np.log(np.arange(1, 2**16))
"""`ln(t)` for the first t, since a look-up is quicker."""
_ROUNDING = 1e-12
"""Two ways to compute a bound differ by less than this share of its terms."""


class Ucb1(ChoosesAhead):
    """`arms` and `terms` are `[prefix, field, action]`.

    `terms` keeps each mean and `1 / sqrt(n)`, so that a bound takes one product and one sum.
    """

    scratch = ("terms", "has_terms", "bounds")

    def __init__(self, briefing: CompiledBriefing, c: float) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.prefixes, 2, briefing.actions))
        self.arms[:, TOTAL] = np.where(briefing.allowed, 0.0, -np.inf)
        self.rounds = np.zeros(briefing.prefixes, np.int64)
        self.terms = np.zeros_like(self.arms)
        self.has_terms = np.zeros(briefing.prefixes, bool)
        self.bounds = np.zeros(briefing.actions)
        self._c, self._logs = c, _LOGS

    def learn(self, feedback: CompiledFeedback) -> None:
        prefix, action = feedback.prefix, feedback.action
        self.arms[prefix, TOTAL, action] += feedback.score
        self.arms[prefix, VISITS, action] += 1
        self.keep_terms(prefix, action)
        t = self.rounds[prefix] = self.rounds[prefix] + 1
        exploration = self._c * (self._logs[t - 1] if t <= len(self._logs) else math.log(t))
        terms, scale = self.terms[prefix], math.sqrt(exploration)
        best, top, second = 0, -math.inf, -math.inf
        for other in range(terms.shape[1]):
            bound = terms[MEAN, other] + scale * terms[WIDTH, other]
            best, top, second = ranked(best, top, second, other, bound)
        clear = self.has_terms[prefix] and top - second > _ROUNDING * (abs(top) + scale)
        self.next_action[prefix] = best if clear else self.choose_closely(prefix, exploration)

    def keep_terms(self, prefix: int, action: int) -> None:
        share = 1 / self.arms[prefix, VISITS, action]
        self.terms[prefix, MEAN, action] = self.arms[prefix, TOTAL, action] * share
        self.terms[prefix, WIDTH, action] = math.sqrt(share)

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
