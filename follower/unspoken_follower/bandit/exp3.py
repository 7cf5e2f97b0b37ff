"""Exponential weights, with one learner for each prefix. Scores are clipped to [0, 1].

After t rounds among K actions, with `u = sqrt(ln(K) / (K t))`, an action's chance p is
`(1 - g) softmax(eta u gains) + g / K`.

- EXP3.P has `g = min(1, gamma K u)`. Each round adds `beta u / p` to every action's gain, and
  `score / p` to that of the one played (Bubeck and Cesa-Bianchi, Regret Analysis of Stochastic and
  Nonstochastic Multi-armed Bandit Problems, 2012, with t in place of the number of rounds).
- EXP3-IX has `g = 0`, and adds `(score - 1) / (p + gamma u)` to the gain of the one played (Neu,
  Explore No More, 2015).
"""

import math
from typing import ClassVar

import numpy as np

from unspoken_learning.argmax import largest
from unspoken_learning.rule import Rule
from unspoken_protocol.contract import CompiledBriefing, CompiledFeedback, CompiledView


class ExponentialWeights(Rule):
    """`gains` is `[prefix, action]`, and minus infinity where the action is not on offer.

    `divisors[episode]` is a ring buffer of what each pending score will be divided by.
    """

    temporary = ("weights",)
    replica_axis: ClassVar = {"divisors": 1}

    def __init__(
        self,
        briefing: CompiledBriefing,
        *,
        eta: float,
        mixing: float = 0.0,
        bias: float = 0.0,
        implicit: float = 0.0,
        baseline: float = 0.0,
    ) -> None:
        super().__init__(briefing)
        self.gains = np.where(briefing.allowed, 0, -np.inf)
        self.rounds = np.zeros(briefing.prefixes)
        self.divisors = np.ones(briefing.max_delay + 1)
        self.weights = np.zeros(briefing.actions)
        self._eta, self._mixing, self._bias = eta, mixing, bias
        self._implicit, self._baseline = implicit, baseline
        self._counts = briefing.allowed.sum(axis=1)

    def act(self, view: CompiledView) -> int:
        gains, weights, count = self.gains[view.prefix], self.weights, self._counts[view.prefix]
        self.rounds[view.prefix] += 1
        unit = math.sqrt(math.log(count) / (count * self.rounds[view.prefix]))
        top, total = largest(gains), 0.0
        for action in range(len(gains)):
            offered = gains[action] > -math.inf
            weights[action] = math.exp(self._eta * unit * (gains[action] - top)) if offered else 0.0
            total += weights[action]
        mixed = min(1.0, self._mixing * count * unit)
        scale, floor = (1 - mixed) / total, mixed / count
        left, chosen, divisor = self.rng.random(), 0, 1.0
        for action in range(len(gains)):
            chance = scale * weights[action] + floor
            if gains[action] > -math.inf and chance > 0:
                if left >= 0:
                    chosen, divisor = action, chance + self._implicit * unit
                left -= chance
                if self._bias:
                    gains[action] += self._bias * unit / chance
        self.divisors[view.episode % len(self.divisors)] = divisor
        return chosen

    def learn(self, feedback: CompiledFeedback) -> None:
        gain = min(max(feedback.score, 0.0), 1.0) - self._baseline
        divisor = self.divisors[feedback.episode % len(self.divisors)]
        self.gains[feedback.prefix, feedback.action] += gain / divisor


class Exp3P(ExponentialWeights):
    def __init__(self, briefing: CompiledBriefing, eta: float, gamma: float, beta: float) -> None:
        super().__init__(briefing, eta=eta, mixing=gamma, bias=beta)


class Exp3Ix(ExponentialWeights):
    def __init__(self, briefing: CompiledBriefing, eta: float, gamma: float) -> None:
        super().__init__(briefing, eta=eta, implicit=gamma, baseline=1.0)
