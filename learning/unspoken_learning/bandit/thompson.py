"""Thompson sampling: draw a mean for each action from its posterior, and play the largest.

Scores in [0, 1] have a Beta(prior, prior) prior; one that is neither 0 nor 1 counts as a 1 with
that chance (Agrawal and Goyal, Analysis of Thompson Sampling for the Multi-armed Bandit Problem,
2012). Under Gaussian noise, or none, the prior is normal with mean 1/2 and variance 1 / (4 prior).
"""

import math
from functools import partial

import numpy as np

from unspoken_learning.bandit.noise import BOUNDED, known_variance
from unspoken_learning.rule import Rule
from unspoken_learning.shared_seed import SharedSeed
from unspoken_protocol.contract import CompiledBriefing, CompiledFeedback, CompiledView
from unspoken_protocol.draws import Stream
from unspoken_runtime.arrays import Flags, Floats
from unspoken_runtime.kernels import inlined, natural

ONES, ZEROS, LOG_BETA = range(3)
MEAN, PRECISION, DEVIATION = range(3)


class Thompson(Rule):
    """`posteriors` is `[prefix, action, field]`, with a beta's fields or a normal's."""

    def __init__(self, briefing: CompiledBriefing, prior: float) -> None:
        super().__init__(briefing)
        self._variance = known_variance(briefing)
        if self._variance == BOUNDED:
            first = (prior, prior, 2 * math.lgamma(prior) - math.lgamma(2 * prior))
        else:
            first = (0.5, 4 * prior, 1 / math.sqrt(4 * prior))
        self.posteriors = np.full((briefing.prefixes, briefing.actions, 3), first, float)

    def act(self, view: CompiledView) -> int:
        if self._variance == BOUNDED:
            return best_of_betas(self.posteriors[view.prefix], view.allowed, self.rng)
        return best_of_normals(self.posteriors[view.prefix], view.allowed, self.rng)

    def learn(self, feedback: CompiledFeedback) -> None:
        posterior, score = self.posteriors[feedback.prefix, feedback.action], feedback.score
        if self._variance == BOUNDED:
            outcome = ONES if self.rng.random() < score else ZEROS
            trials = posterior[ONES] + posterior[ZEROS]
            posterior[LOG_BETA] += math.log(posterior[outcome] / trials)
            posterior[outcome] += 1
        else:
            posterior[PRECISION] += 1 / self._variance
            posterior[MEAN] += (score - posterior[MEAN]) / (self._variance * posterior[PRECISION])
            posterior[DEVIATION] = 1 / math.sqrt(posterior[PRECISION])


class SharedThompson(SharedSeed):
    def __init__(
        self, briefing: CompiledBriefing, prior: float, offered: list[int] | None = None
    ) -> None:
        super().__init__(briefing, partial(Thompson, prior=prior), offered)


@inlined
def best_of_normals(posteriors: Floats, allowed: Flags, rng: Stream) -> int:
    best, threshold = 0, -math.inf
    for action in range(len(posteriors)):
        if allowed[action]:
            draw = rng.normal(posteriors[action, MEAN], posteriors[action, DEVIATION])
            if draw > threshold:
                best, threshold = action, draw
    return best


@inlined
def best_of_betas(posteriors: Floats, allowed: Flags, rng: Stream) -> int:
    # The likely best action is drawn first, which sets a high threshold for the rest.
    count, first, most = len(posteriors), 0, 0.0
    for action in range(count):
        if posteriors[action, ONES] > most:
            first, most = action, posteriors[action, ONES]
    best, threshold, logs = first, -1.0, (math.nan, math.nan)
    for turn in range(first, first + count):
        action = natural(turn if turn < count else turn - count)
        if allowed[action]:
            draw = beta_above(posteriors[action], threshold, logs, rng)
            if draw > threshold:
                best, threshold = action, draw
                logs = math.log(threshold), math.log(1 - threshold)
    return best


@inlined
def beta_above(
    posterior: Floats, threshold: float, logs: tuple[float, float], rng: Stream
) -> float:
    """Draw from a beta distribution. A draw that is below `threshold` may be returned as 0.

    `logs` holds the logarithms of `threshold` and `1 - threshold`. This is rejection sampling of
    the tail. Beyond its mode, the density lies under the exponential that touches it at
    `threshold`. That exponential's tail is mostly so thin that one uniform draw rules it out.
    Otherwise a point is drawn under it, and accepted if it is also under the density.
    """
    a, b = posterior[ONES] - 1, posterior[ZEROS] - 1
    decay = (b * threshold - a * (1 - threshold)) / (threshold * (1 - threshold))
    if decay > 0 and a >= 0 and b >= 0:
        height = a * logs[0] + b * logs[1]
        # The tail has the mass exp(-depth) / decay. A polynomial mostly settles what exp would.
        depth = posterior[LOG_BETA] - height
        odds = decay * _below_exp(depth)
        if odds > 1 or math.exp(-depth) / decay < 1:
            chance = rng.random()
            if chance * odds > 1 or chance >= math.exp(-depth) / decay:
                return 0.0
            fall = -math.log(1 - rng.random())
            draw: float = threshold + fall / decay
            if draw >= 1:
                return 0.0
            acceptance = math.exp(a * math.log(draw) + b * math.log(1 - draw) - height + fall)
            return draw if rng.random() < acceptance else 0.0
    return rng.beta(a + 1, b + 1)


@inlined
def _below_exp(x: float) -> float:
    """Return a little less than exp(x), by so much that rounding cannot close the gap."""
    root = 0.999 + x / 8 if x > -7 else 0.0
    return root**8
