"""Plays every action on offer with the same chance and learns nothing, in any seat."""

import numpy as np

from unspoken_protocol.contract import Briefing, Feedback, Learner, View
from unspoken_protocol.draws import integer
from unspoken_runtime.arrays import Ints, Streams
from unspoken_runtime.kernels import kernel


class Uniform(Learner):
    def __init__(self, briefing: Briefing) -> None:
        self.streams = briefing.streams()
        self._briefing = briefing
        self._counts = briefing.allowed.sum(axis=1)
        self._offered_first = np.argsort(~briefing.allowed, axis=1, kind="stable")

    def act(self, view: View) -> Ints:
        actions = np.empty(len(self.streams), np.int64)
        prefixes = self._briefing.prefix(view.earlier_actions, len(actions))
        _draw(self._offered_first, self._counts, self.streams, prefixes, actions)
        return actions

    def learn(self, feedback: Feedback) -> None:
        pass


@kernel
def _draw(offered: Ints, counts: Ints, streams: Streams, prefixes: Ints, actions: Ints) -> None:
    for replica, prefix in enumerate(prefixes):
        actions[replica] = offered[prefix, integer(streams, replica, counts[prefix])]
