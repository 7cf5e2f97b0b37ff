"""The base class of a bandit learner that chooses when it learns, so that acting is a look-up.

That shortens a step: a seat learns while the others act, but all of them wait while it acts.
"""

from typing import ClassVar

import numpy as np

from unspoken_learning.argmax import argmax
from unspoken_learning.bandit.learner import BanditLearner
from unspoken_protocol.contract import Briefing, View
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.kernels import kernel


class ChoosesAhead(BanditLearner):
    """Keeps `next_action[replica, prefix]`, the action to play next. The first is drawn at random.

    A subclass's `learn` chooses again for the replica and prefix of each piece of feedback.
    """

    former_names: ClassVar = {"next_action": "plan"}

    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing)
        self.next_action = np.empty((briefing.replicas, briefing.prefixes), np.int64)
        _draw_first(briefing.allowed.astype(float), self.streams, self.next_action)

    def act(self, view: View) -> Ints:
        actions = np.empty(len(self.next_action), np.int64)
        _look_up(self.next_action, self._prefixes(view), actions)
        return actions


@kernel
def _draw_first(allowed: Floats, streams: Streams, next_action: Ints) -> None:
    for replica in range(len(next_action)):
        for prefix in range(len(allowed)):
            next_action[replica, prefix] = argmax(allowed[prefix], streams, replica)


@kernel
def _look_up(next_action: Ints, prefixes: Ints, actions: Ints) -> None:
    for replica, prefix in enumerate(prefixes):
        actions[replica] = next_action[replica, prefix]
