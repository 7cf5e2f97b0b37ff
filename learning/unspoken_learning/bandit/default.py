"""The default rule."""

import math

import numpy as np

from unspoken_learning.bandit.planned import Planned
from unspoken_learning.choice import argmax, largest
from unspoken_protocol.arrays import Floats, Ints, Streams
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.kernels import kernel

MEAN, VISITS = range(2)


class Default(Planned):
    def __init__(self, briefing: Briefing, inflation: float = 1.0) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.replicas, briefing.contexts, 2, briefing.actions))
        self._below = np.where(
            briefing.allowed, np.maximum(1, 0.7 * inflation * briefing.joint_below), 0
        )
        self._index = np.zeros(briefing.actions)

    def _replan(self, replicas: Ints, contexts: Ints, actions: Ints, scores: Floats) -> None:
        _learn(
            self.arms,
            self._below,
            self._index,
            self.plan,
            self.streams,
            replicas,
            contexts,
            actions,
            scores,
        )


class Uninflated(Default):
    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing, inflation=0.0)


@kernel
def _learn(
    arms: Floats,
    below: Floats,
    index: Floats,
    plan: Ints,
    streams: Streams,
    replicas: Ints,
    contexts: Ints,
    actions: Ints,
    scores: Floats,
) -> None:
    for piece, replica in enumerate(replicas):
        context, action = contexts[piece], actions[piece]
        row = arms[replica, context]
        row[VISITS, action] += 1
        step = (
            2 / (row[VISITS, action] + 1) if below[context, action] > 1 else 1 / row[VISITS, action]
        )
        row[MEAN, action] += step * (scores[piece] - row[MEAN, action])
        q = min(max(largest(row[MEAN]), 1e-6), 1 - 1e-6)
        for arm in range(len(index)):
            p, n = min(max(row[MEAN, arm], 1e-6), 1 - 1e-6), row[VISITS, arm]
            kl = p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))
            index[arm] = (
                -n * kl / below[context, arm] - math.log(n) if below[context, arm] else -np.inf
            )
        plan[replica, context] = argmax(index, streams, replica)
