"""KL-UCB: each action once, then the one with the largest q for which `n KL(mean, q) <= c ln(t)`.

KL-UCB+ has `ln(t / n)` for `ln(t)`. There is one learner for each prefix, and t counts the
feedback that it has had. KL is that between Bernoulli distributions, or normal ones under
Gaussian noise.

Garivier and Cappé, The KL-UCB Algorithm for Bounded Stochastic Bandits and Beyond, 2011.
"""

import math

import numpy as np

from unspoken_learning.argmax import argmax
from unspoken_learning.bandit.choose_ahead import ChoosesAhead
from unspoken_learning.bandit.noise import BOUNDED, known_variance
from unspoken_protocol.contract import CompiledBriefing, CompiledFeedback
from unspoken_runtime.arrays import Floats
from unspoken_runtime.kernels import inlined

MEAN, TOTAL, VISITS, ENTROPY, DISCOUNT = range(5)
_NEARLY_ONE = 1 - 1e-15
_HIGHEST_THRESHOLD = 1 - 1e-6
"""Nearer to 1, rounding could rule out an action that ties."""


class KlUcb(ChoosesAhead):
    """`arms` is `[prefix, action, field]`. `DISCOUNT` is subtracted from `ln(t)`."""

    temporary = ("index",)

    def __init__(self, briefing: CompiledBriefing, c: float, plus: bool = False) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.prefixes, briefing.actions, 5))
        self.arms[..., MEAN] = np.where(briefing.allowed, np.inf, -np.inf)
        self.rounds = np.zeros(briefing.prefixes)
        self.index = np.zeros(briefing.actions)
        self._c, self._plus, self._variance = c, plus, known_variance(briefing)

    def learn(self, feedback: CompiledFeedback) -> None:
        prefix, action = feedback.prefix, feedback.action
        arm = self.arms[prefix, action]
        self.rounds[prefix] += 1
        arm[VISITS] += 1
        arm[TOTAL] += feedback.score
        arm[MEAN] = arm[TOTAL] / arm[VISITS]
        arm[ENTROPY] = entropy(arm[MEAN])
        arm[DISCOUNT] = math.log(arm[VISITS]) if self._plus else 0.0
        log_rounds = math.log(self.rounds[prefix])
        fill_index(self.arms[prefix], log_rounds, self._c, self._variance, action, self.index)
        self.next_action[prefix] = argmax(self.index, self.rng)


class KlUcbPlus(KlUcb):
    def __init__(self, briefing: CompiledBriefing, c: float) -> None:
        super().__init__(briefing, c, plus=True)


@inlined
def entropy(p: float) -> float:
    return -p * math.log(p) - (1 - p) * math.log1p(-p) if 0 < p < 1 else 0.0


@inlined
def upper_bound(p: float, entropy_of_p: float, radius: float) -> float:
    """Return the largest q with Bernoulli `KL(p, q) <= radius`.

    KL is convex in q, so Newton's method falls to the root from any start above it. Of the three
    starts, the first is tight near 0, the second near 1 and the third for a large radius.
    """
    if p >= 1 or radius <= 0:
        return p
    q = min(
        p + radius + math.sqrt(radius * (radius + 2 * p)),
        p + math.sqrt(2 * (1 - p) * radius),
        -math.expm1(-(radius + entropy_of_p) / (1 - p)),
    )
    while p < q < _NEARLY_ONE:
        excess = -p * math.log(q) - (1 - p) * math.log1p(-q) - entropy_of_p - radius
        step = excess * q * (1 - q) / (q - p)
        q -= step
        if step <= 1e-6 * min(q - p, 1 - q) + 1e-15:  # The error left is about step squared.
            break
    return q


@inlined
def fill_index(
    row: Floats, log_rounds: float, c: float, variance: float, first: int, index: Floats
) -> None:
    """Write each action's q into `index`, or its mean where q surely loses to that of `first`."""
    threshold = log_threshold = log_rest = -math.inf
    for turn in range(first, first + len(index)):
        action = turn if turn < len(index) else turn - len(index)
        mean, visits = row[action, MEAN], row[action, VISITS]
        index[action] = mean
        if visits == 0:
            continue
        radius = c * max(log_rounds - row[action, DISCOUNT], 0.0) / visits
        if variance != BOUNDED:
            index[action] += math.sqrt(2 * variance * radius)
        elif not mean < threshold or (
            -mean * log_threshold - (1 - mean) * log_rest - row[action, ENTROPY] < radius + 1e-9
        ):
            index[action] = upper_bound(mean, row[action, ENTROPY], radius)
            if threshold < min(index[action], _HIGHEST_THRESHOLD):
                threshold = min(index[action], _HIGHEST_THRESHOLD)
                log_threshold, log_rest = math.log(threshold), math.log(1 - threshold)
