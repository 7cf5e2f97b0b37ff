"""The frame of a bandit learner that chooses when it learns, so that acting is a look-up.

A seat learns while the others act, but everybody waits while it acts.
"""

import numpy as np

from unspoken_learning.bandit.learner import BanditLearner
from unspoken_learning.choice import argmax
from unspoken_protocol.arrays import Floats, Ints, Streams
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.kernels import kernel
from unspoken_protocol.messages import View


class Planned(BanditLearner):
    """Keeps `plan[replica, context]`, the action to play next. The first is drawn at random.

    A subclass's `learn` chooses afresh for the replica and context of each piece.
    """

    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing)
        self.plan = np.empty((briefing.replicas, briefing.contexts), np.int64)
        _draw_first(briefing.allowed.astype(float), self.streams, self.plan)

    def act(self, view: View) -> Ints:
        actions = np.empty(len(self.plan), np.int64)
        _look_up(self.plan, self._contexts(view), actions)
        return actions


@kernel
def _draw_first(allowed: Floats, streams: Streams, plan: Ints) -> None:
    for replica in range(len(plan)):
        for context in range(len(allowed)):
            plan[replica, context] = argmax(allowed[context], streams, replica)


@kernel
def _look_up(plan: Ints, contexts: Ints, actions: Ints) -> None:
    for replica, context in enumerate(contexts):
        actions[replica] = plan[replica, context]
