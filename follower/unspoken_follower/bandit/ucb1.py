"""UCB1: each action once, then the largest `mean + sqrt(c ln(t) / n)`, with c = 2 as published.

There is one such learner for each prefix, and t counts the feedback that it has had.

Auer, Cesa-Bianchi and Fischer, Finite-time Analysis of the Multiarmed Bandit Problem, 2002.
"""

import math

import numpy as np

from unspoken_learning.argmax import finish_argmax, start_argmax, update_argmax
from unspoken_learning.bandit.choose_ahead import ChoosesAhead
from unspoken_learning.bandit.learner import prefetch_row, unsigned_at
from unspoken_learning.simd import WIDTH, load, minimum, replaced, sqrt, store
from unspoken_protocol.contract import Briefing, Feedback
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.kernels import kernel

TOTAL, VISITS = range(2)
_TABULATED = 2**16
"""Below this t, `ln(t)` is looked up in a table rather than computed."""


class Ucb1(ChoosesAhead):
    """`arms` is `[replica, prefix, field, action]`."""

    def __init__(self, briefing: Briefing, c: float) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.replicas, briefing.prefixes, 2, briefing.actions))
        self.arms[:, :, TOTAL] = np.where(briefing.allowed, 0.0, -np.inf)
        self.rounds = np.zeros((briefing.replicas, briefing.prefixes), np.int64)
        logs: Floats = np.log(np.arange(1, _TABULATED))
        self._kernel_args = c, logs, np.zeros(briefing.actions)

    def learn(self, feedback: Feedback) -> None:
        (c, logs, index), pieces = self._kernel_args, self._pieces(feedback)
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
        prefetch_row(arms, replicas, prefixes, piece)
        replica, prefix = unsigned_at(replicas, piece), unsigned_at(prefixes, piece)
        row, action = arms[replica, prefix], unsigned_at(actions, piece)
        total, visits = row[TOTAL, action] + scores[piece], row[VISITS, action] + 1
        t = rounds[replica, prefix] = rounds[replica, prefix] + 1
        exploration = c * (logs[t - 1] if t < _TABULATED else math.log(t))
        running = start_argmax()
        for start in range(0, len(index), WIDTH):
            totals = replaced(load(row[TOTAL], start, -math.inf), actions[piece] - start, total)
            counts = replaced(load(row[VISITS], start, 1.0), actions[piece] - start, visits)
            # An unplayed action gives 0 / 0, which `minimum` turns into infinity.
            bounds = minimum((totals + sqrt(exploration * counts)) / counts, math.inf)
            store(index, start, bounds)
            running = update_argmax(running, start, bounds)
        row[TOTAL, action], row[VISITS, action] = total, visits
        next_action[replica, prefix] = finish_argmax(running, index, streams, replica)
