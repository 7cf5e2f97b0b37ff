"""UCB1: each action once, then the largest `mean + sqrt(c ln(t) / n)`, with c = 2 as published.

There is one such learner for each prefix, and t counts the feedback that it has had.

Auer, Cesa-Bianchi and Fischer, Finite-time Analysis of the Multiarmed Bandit Problem, 2002.
"""

import math

import numpy as np

from unspoken_learning.argmax import enter, new_race, winner
from unspoken_learning.bandit.choose_ahead import ChoosesAhead
from unspoken_learning.bandit.learner import fetch_ahead, place
from unspoken_learning.simd import WIDTH, lesser, load, replaced, root, store
from unspoken_protocol.contract import Briefing, Feedback
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.kernels import kernel

TOTAL, VISITS = range(2)
_TABULATED = 2**16


class Ucb1(ChoosesAhead):
    """`arms` is `[replica, prefix, field, action]`."""

    def __init__(self, briefing: Briefing, c: float) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.replicas, briefing.prefixes, 2, briefing.actions))
        self.arms[:, :, TOTAL] = np.where(briefing.allowed, 0.0, -np.inf)
        self.rounds = np.zeros((briefing.replicas, briefing.prefixes), np.int64)
        logs: Floats = np.log(np.arange(1, _TABULATED))
        self._tools = c, logs, np.zeros(briefing.actions)

    def learn(self, feedback: Feedback) -> None:
        (c, logs, index), pieces = self._tools, self._pieces(feedback)
        _learn(self.arms, self.rounds, self.next_action, self.streams, c, logs, index, *pieces)


@kernel
def _learn(
    arms: Floats,
    rounds: Ints,
    next_action: Ints,
    streams: Streams,
    c: float,
    logs: Floats,
    index: Floats,
    replicas: Ints,
    prefixes: Ints,
    actions: Ints,
    scores: Floats,
) -> None:
    for piece in range(len(replicas)):
        fetch_ahead(arms, replicas, prefixes, piece)
        replica, prefix = place(replicas, piece), place(prefixes, piece)
        row, action = arms[replica, prefix], place(actions, piece)
        total, visits = row[TOTAL, action] + scores[piece], row[VISITS, action] + 1
        t = rounds[replica, prefix] = rounds[replica, prefix] + 1
        reach = c * (logs[t - 1] if t < _TABULATED else math.log(t))
        race = new_race()
        for start in range(0, len(index), WIDTH):
            totals = replaced(load(row[TOTAL], start, -math.inf), actions[piece] - start, total)
            counts = replaced(load(row[VISITS], start, 1.0), actions[piece] - start, visits)
            bounds = lesser((totals + root(reach * counts)) / counts, math.inf)  # Unplayed: 0 / 0.
            store(index, start, bounds)
            race = enter(race, start, bounds)
        row[TOTAL, action], row[VISITS, action] = total, visits
        next_action[replica, prefix] = winner(race, index, streams, replica)
