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
        self._scales = np.sqrt(c * np.log(np.arange(1, min(briefing.episodes, 2**16) + 1)))
        """The scale for the first t, since a look-up is quicker."""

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
        if self.has_terms[prefix]:
            self.keep_terms(prefix, natural(self.next_action[prefix]))
        else:
            self.keep_all_terms(prefix)
        known = rounds <= len(self._scales)
        scale = self._scales[rounds - 1] if known else math.sqrt(self._c * math.log(rounds))
        best, top, second = 0, -math.inf, -math.inf
        for action in range(terms.shape[1]):
            bound = terms[MEAN, action] + scale * terms[WIDTH, action]
            best, top, second = ranked(best, top, second, action, bound)
        margin = _ROUNDING * (abs(top) + scale)
        if not top - second > margin:
            best, second = self.choose_closely(prefix, scale, top - margin), top
        # The scale is concave in t, and no width is above 1.
        lead[RIVAL], lead[RISE] = second + margin, self._c / (2 * scale * rounds) + margin
        self.next_action[prefix], lead[SCALE] = best, scale

    @seldom
    def choose_closely(self, prefix: int, scale: float, least: float) -> int:
        """Choose among the bounds of `least` or more, which may tie, by the formula itself."""
        arms, terms = self.arms[prefix], self.terms[prefix]
        exploration = self._c * math.log(self.rounds[prefix])
        for action in range(len(self.bounds)):
            total, visits = arms[TOTAL, action], arms[VISITS, action]
            bound = terms[MEAN, action] + scale * terms[WIDTH, action]
            if bound >= least and visits:
                bound = (total + math.sqrt(exploration * visits)) / visits
            self.bounds[action] = bound
        return argmax(self.bounds, self.rng)

    def keep_terms(self, prefix: int, action: int) -> None:
        total, visits = self.arms[prefix, TOTAL, action], self.arms[prefix, VISITS, action]
        if visits:
            self.terms[prefix, MEAN, action] = total / visits
            self.terms[prefix, WIDTH, action] = math.sqrt(visits) / visits
        else:  # The total is minus infinity if the action is not on offer.
            self.terms[prefix, MEAN, action] = total or math.inf

    @seldom
    def keep_all_terms(self, prefix: int) -> None:
        for action in range(len(self.bounds)):
            self.keep_terms(prefix, action)
        self.has_terms[prefix] = True
