"""UCB1: each action once, then the largest `mean + sqrt(c ln(t) / n)`, with c = 2 as published.

There is one such learner for each context, and t counts the feedback that it has had.

Auer, Cesa-Bianchi and Fischer, Finite-time Analysis of the Multiarmed Bandit Problem, 2002.
"""

import math

import numpy as np

from unspoken_learning.bandit.planned import Planned
from unspoken_learning.choice import argmax
from unspoken_protocol.arrays import Floats, Ints, Streams
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.kernels import kernel
from unspoken_protocol.messages import Feedback

MEAN, WIDTH, VISITS = range(3)


class Ucb1(Planned):
    def __init__(self, briefing: Briefing, c: float) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.replicas, briefing.contexts, 3, briefing.actions))
        self.arms[:, :, MEAN] = np.where(briefing.allowed, np.inf, -np.inf)
        self.rounds = np.zeros((briefing.replicas, briefing.contexts))
        self._c = c
        self._index = np.zeros(briefing.actions)

    def learn(self, feedback: Feedback) -> None:
        pieces = self._pieces(feedback)
        _learn(self.arms, self.rounds, self._c, self._index, self.plan, self.streams, *pieces)


@kernel
def _learn(
    arms: Floats,
    rounds: Floats,
    c: float,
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
        rounds[replica, context] += 1
        row[VISITS, action] += 1
        step = 1 / row[VISITS, action]
        mean = row[MEAN, action] if step < 1 else 0.0
        row[MEAN, action] = mean + step * (scores[piece] - mean)
        row[WIDTH, action] = math.sqrt(step)
        reach = math.sqrt(c * math.log(rounds[replica, context]))
        for arm in range(len(index)):
            index[arm] = row[MEAN, arm] + reach * row[WIDTH, arm]
        plan[replica, context] = argmax(index, streams, replica)
