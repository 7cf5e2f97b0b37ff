"""UCB1: each action once, then the largest `mean + sqrt(c ln(t) / n)`, with c = 2 as published.

There is one such learner for each context, and t counts the feedback that it has had.

Auer, Cesa-Bianchi and Fischer, Finite-time Analysis of the Multiarmed Bandit Problem, 2002.
"""

import math

import numpy as np

from unspoken_learning.bandit.learner import place
from unspoken_learning.bandit.planned import Planned
from unspoken_learning.choice import START, enter, winner
from unspoken_protocol.arrays import Floats, Ints, Streams
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.kernels import kernel
from unspoken_protocol.messages import Feedback

MEAN, WIDTH, VISITS = range(3)
_TABULATED = 2**16


class Ucb1(Planned):
    """`arms` is `[replica, context, field, action]`. `WIDTH` is `sqrt(c / n)`."""

    def __init__(self, briefing: Briefing, c: float) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.replicas, briefing.contexts, 3, briefing.actions))
        self.arms[:, :, MEAN] = np.where(briefing.allowed, np.inf, -np.inf)
        self.rounds = np.zeros((briefing.replicas, briefing.contexts), np.int64)
        root_logs = np.sqrt(np.log(np.arange(1, _TABULATED)))
        self._tools = c, root_logs, np.zeros(briefing.actions)

    def learn(self, feedback: Feedback) -> None:
        pieces = self._pieces(feedback)
        _learn(self.arms, self.rounds, self.plan, self.streams, *self._tools, *pieces)


@kernel
def _learn(
    arms: Floats,
    rounds: Ints,
    plan: Ints,
    streams: Streams,
    c: float,
    root_logs: Floats,
    index: Floats,
    replicas: Ints,
    contexts: Ints,
    actions: Ints,
    scores: Floats,
) -> None:
    for piece in range(len(replicas)):
        replica, context = place(replicas, piece), place(contexts, piece)
        row, action = arms[replica, context], place(actions, piece)
        visits = row[VISITS, action] + 1
        mean, step = row[MEAN, action] if visits > 1 else 0.0, 1 / visits
        row[MEAN, action] = mean + step * (scores[piece] - mean)
        row[WIDTH, action], row[VISITS, action] = math.sqrt(c * step), visits

        before = rounds[replica, context]
        rounds[replica, context] = before + 1
        root_log = root_logs[before] if before < len(root_logs) else math.sqrt(math.log(before + 1))
        race = START
        for other in range(len(index)):
            index[other] = row[MEAN, other] + root_log * row[WIDTH, other]
            race = enter(race, other, index[other])
        plan[replica, context] = winner(race, index, streams, replica)
