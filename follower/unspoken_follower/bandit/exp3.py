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

import numpy as np

from unspoken_learning.argmax import largest
from unspoken_learning.bandit.learner import BanditLearner
from unspoken_protocol.contract import Briefing, Feedback, View
from unspoken_protocol.draws import uniform
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.kernels import kernel


class ExponentialWeights(BanditLearner):
    """`gains` is `[replica, prefix, action]`, and minus infinity where not on offer.

    `divisors[episode, replica]` is a ring buffer of what each pending score will be divided by.
    """

    def __init__(
        self,
        briefing: Briefing,
        *,
        eta: float,
        mixing: float = 0.0,
        bias: float = 0.0,
        implicit: float = 0.0,
        baseline: float = 0.0,
    ) -> None:
        super().__init__(briefing)
        self.gains = np.tile(np.where(briefing.allowed, 0, -np.inf), (briefing.replicas, 1, 1))
        self.rounds = np.zeros((briefing.replicas, briefing.prefixes))
        self.divisors = np.ones((briefing.max_delay + 1, briefing.replicas))
        self._rule = (eta, mixing, bias, implicit)
        self._baseline = baseline
        self._counts = briefing.allowed.sum(axis=1)
        self._weights = np.zeros(briefing.actions)

    def act(self, view: View) -> Ints:
        actions = np.empty(len(self.streams), np.int64)
        prefixes = self._prefixes(view)
        divisors = self.divisors[view.episode % len(self.divisors)]
        state = self.gains, self.rounds, divisors, self.streams
        _draw(*state, self._rule, self._counts, self._weights, prefixes, actions)
        return actions

    def learn(self, feedback: Feedback) -> None:
        _learn(self.gains, self.divisors, self._baseline, feedback.episode, *self._pieces(feedback))


class Exp3P(ExponentialWeights):
    def __init__(self, briefing: Briefing, eta: float, gamma: float, beta: float) -> None:
        super().__init__(briefing, eta=eta, mixing=gamma, bias=beta)


class Exp3Ix(ExponentialWeights):
    def __init__(self, briefing: Briefing, eta: float, gamma: float) -> None:
        super().__init__(briefing, eta=eta, implicit=gamma, baseline=1.0)


@kernel
def _draw(
    gains: Floats,
    rounds: Floats,
    divisors: Floats,
    streams: Streams,
    rule: tuple[float, float, float, float],
    counts: Ints,
    weights: Floats,
    prefixes: Ints,
    actions: Ints,
) -> None:
    eta, mixing, bias, implicit = rule
    for replica, prefix in enumerate(prefixes):
        row, count = gains[replica, prefix], counts[prefix]
        rounds[replica, prefix] += 1
        unit = math.sqrt(math.log(count) / (count * rounds[replica, prefix]))
        top, total = largest(row), 0.0
        for action in range(len(row)):
            offered = row[action] > -math.inf
            weights[action] = math.exp(eta * unit * (row[action] - top)) if offered else 0.0
            total += weights[action]
        mixed = min(1.0, mixing * count * unit)
        scale, floor = (1 - mixed) / total, mixed / count
        left = uniform(streams, replica)
        for action in range(len(row)):
            chance = scale * weights[action] + floor
            if row[action] > -math.inf and chance > 0:
                if left >= 0:
                    actions[replica], divisors[replica] = action, chance + implicit * unit
                left -= chance
                if bias:
                    row[action] += bias * unit / chance


@kernel
def _learn(
    gains: Floats,
    divisors: Floats,
    baseline: float,
    episodes: Ints,
    replicas: Ints,
    prefixes: Ints,
    actions: Ints,
    scores: Floats,
) -> None:
    for piece, replica in enumerate(replicas):
        gain = min(max(scores[piece], 0.0), 1.0) - baseline
        divisor = divisors[episodes[piece] % len(divisors), replica]
        gains[replica, prefixes[piece], actions[piece]] += gain / divisor
