"""Thompson sampling: draw a mean for each action from its posterior, and play the largest.

Scores in [0, 1] have a Beta(prior, prior) prior; one that is neither 0 nor 1 counts as a 1 with
that chance (Agrawal and Goyal, Analysis of Thompson Sampling for the Multi-armed Bandit Problem,
2012). Under Gaussian noise, or none, the prior is normal with mean 1/2 and variance 1 / (4 prior).
"""

import math
from functools import partial

import numpy as np

from unspoken_learning.bandit.learner import BanditLearner
from unspoken_learning.bandit.noise import BOUNDED, known_variance
from unspoken_learning.shared_seed import SharedSeed
from unspoken_protocol.contract import Briefing, Feedback, View
from unspoken_protocol.draws import gamma, normal, uniform
from unspoken_runtime.arrays import Flags, Floats, Ints, Streams
from unspoken_runtime.kernels import inlined, kernel

ONES, ZEROS, LOG_BETA = range(3)
MEAN, PRECISION, DEVIATION = range(3)


class Thompson(BanditLearner):
    """`posteriors` is `[replica, prefix, action, field]`, with a beta's fields or a normal's."""

    def __init__(self, briefing: Briefing, prior: float) -> None:
        super().__init__(briefing)
        self._variance = known_variance(briefing)
        if self._variance == BOUNDED:
            first = (prior, prior, 2 * math.lgamma(prior) - math.lgamma(2 * prior))
        else:
            first = (0.5, 4 * prior, 1 / math.sqrt(4 * prior))
        shape = (briefing.replicas, briefing.prefixes, briefing.actions, 3)
        self.posteriors = np.full(shape, first, float)
        self._allowed = briefing.allowed

    def act(self, view: View) -> Ints:
        actions = np.empty(len(self.streams), np.int64)
        prefixes = self._prefixes(view)
        draw = _draw_betas if self._variance == BOUNDED else _draw_normals
        draw(self.posteriors, self._allowed, self.streams, prefixes, actions)
        return actions

    def learn(self, feedback: Feedback) -> None:
        _learn(self.posteriors, self._variance, self.streams, *self._pieces(feedback))


class SharedThompson(SharedSeed):
    def __init__(self, briefing: Briefing, prior: float, offered: list[int] | None = None) -> None:
        super().__init__(briefing, partial(Thompson, prior=prior), offered)


@inlined
def beta_above(
    posterior: Floats, threshold: float, logs: tuple[float, float], streams: Streams, replica: int
) -> float:
    """Draw from a beta distribution. A draw that is below `threshold` may be returned as 0.

    `logs` holds the logarithms of `threshold` and `1 - threshold`. This is rejection sampling of
    the tail. Beyond its mode, the density lies under the exponential that touches it at
    `threshold`. That exponential's tail is mostly so thin that one uniform draw rules it out.
    Otherwise a point is drawn under it, and accepted if it is also under the density.
    """
    a, b = posterior[ONES] - 1, posterior[ZEROS] - 1
    decay = (b * threshold - a * (1 - threshold)) / (threshold * (1 - threshold))
    if decay > 0 and min(a, b) >= 0:
        height = a * logs[0] + b * logs[1]
        tail = math.exp(height - posterior[LOG_BETA]) / decay
        if tail < 1:
            if uniform(streams, replica) >= tail:
                return 0.0
            fall = -math.log(1 - uniform(streams, replica))
            draw = threshold + fall / decay
            if draw >= 1:
                return 0.0
            acceptance = math.exp(a * math.log(draw) + b * math.log(1 - draw) - height + fall)
            return draw if uniform(streams, replica) < acceptance else 0.0
    ones = gamma(streams, replica, a + 1)
    return ones / (ones + gamma(streams, replica, b + 1))


@kernel
def _draw_betas(
    posteriors: Floats, allowed: Flags, streams: Streams, prefixes: Ints, actions: Ints
) -> None:
    count = allowed.shape[1]
    for replica, prefix in enumerate(prefixes):
        row = posteriors[replica, prefix]
        # The likely best action is drawn first, which sets a high threshold for the rest.
        first, most = 0, 0.0
        for action in range(count):
            if row[action, ONES] > most:
                first, most = action, row[action, ONES]
        threshold, logs = -1.0, (math.nan, math.nan)
        for turn in range(first, first + count):
            action = turn if turn < count else turn - count
            if allowed[prefix, action]:
                draw = beta_above(row[action], threshold, logs, streams, replica)
                if draw > threshold:
                    actions[replica], threshold = action, draw
                    logs = math.log(threshold), math.log(1 - threshold)


@kernel
def _draw_normals(
    posteriors: Floats, allowed: Flags, streams: Streams, prefixes: Ints, actions: Ints
) -> None:
    for replica, prefix in enumerate(prefixes):
        row, threshold = posteriors[replica, prefix], -math.inf
        for action in range(len(row)):
            if allowed[prefix, action]:
                draw = row[action, MEAN] + row[action, DEVIATION] * normal(streams, replica)
                if draw > threshold:
                    actions[replica], threshold = action, draw


@kernel
def _learn(
    posteriors: Floats,
    variance: float,
    streams: Streams,
    replicas: Ints,
    prefixes: Ints,
    actions: Ints,
    scores: Floats,
) -> None:
    for piece, replica in enumerate(replicas):
        posterior, score = posteriors[replica, prefixes[piece], actions[piece]], scores[piece]
        if variance == BOUNDED:
            outcome = ONES if uniform(streams, replica) < score else ZEROS
            posterior[LOG_BETA] += math.log(
                posterior[outcome] / (posterior[ONES] + posterior[ZEROS])
            )
            posterior[outcome] += 1
        else:
            posterior[PRECISION] += 1 / variance
            posterior[MEAN] += (score - posterior[MEAN]) / (variance * posterior[PRECISION])
            posterior[DEVIATION] = 1 / math.sqrt(posterior[PRECISION])
