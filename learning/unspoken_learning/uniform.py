"""Plays every action on offer with the same chance and learns nothing, in any seat."""

import numpy as np

from unspoken_learning.contract import BatchLearner
from unspoken_protocol.arrays import Ints, Streams
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.draws import integer
from unspoken_protocol.kernels import kernel
from unspoken_protocol.messages import Feedback, View


class Uniform(BatchLearner):
    def __init__(self, briefing: Briefing) -> None:
        self.streams = briefing.streams()
        self._briefing = briefing
        self._counts = briefing.allowed.sum(axis=1)
        self._offered_first = np.argsort(~briefing.allowed, axis=1, kind="stable")

    def act(self, view: View) -> Ints:
        actions = np.empty(len(self.streams), np.int64)
        contexts = self._briefing.context(view.earlier_actions, len(actions))
        _draw(self._offered_first, self._counts, self.streams, contexts, actions)
        return actions

    def learn(self, feedback: Feedback) -> None:
        pass


@kernel
def _draw(offered: Ints, counts: Ints, streams: Streams, contexts: Ints, actions: Ints) -> None:
    for replica, context in enumerate(contexts):
        actions[replica] = offered[context, integer(streams, replica, counts[context])]
