"""The frame of a bandit learner that chooses when it learns, so that acting is a look-up.

A seat learns while the others act, but everybody waits while it acts.
"""

from abc import abstractmethod

import numpy as np

from unspoken_learning.choice import argmax
from unspoken_learning.contract import BatchLearner
from unspoken_protocol.arrays import Floats, Ints, Streams
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.kernels import kernel
from unspoken_protocol.messages import Feedback, View


class Planned(BatchLearner):
    """Keeps `plan[replica, context]`, the action to play next. The first is drawn at random."""

    def __init__(self, briefing: Briefing) -> None:
        self.streams = briefing.streams()
        self.plan = np.empty((briefing.replicas, briefing.contexts), np.int64)
        self._context = briefing.context
        _draw_first(briefing.allowed.astype(float), self.streams, self.plan)

    def act(self, view: View) -> Ints:
        actions = np.empty(len(self.plan), np.int64)
        _look_up(self.plan, self._context(view.earlier_actions, len(actions)), actions)
        return actions

    def learn(self, feedback: Feedback) -> None:
        contexts = self._context(feedback.earlier_actions, len(feedback.replica))
        self._replan(feedback.replica, contexts, feedback.action, feedback.score)

    @abstractmethod
    def _replan(self, replicas: Ints, contexts: Ints, actions: Ints, scores: Floats) -> None:
        """Take in each piece of feedback, and choose afresh for its replica and context."""


@kernel
def _draw_first(allowed: Floats, streams: Streams, plan: Ints) -> None:
    for replica in range(len(plan)):
        for context in range(len(allowed)):
            plan[replica, context] = argmax(allowed[context], streams, replica)


@kernel
def _look_up(plan: Ints, contexts: Ints, actions: Ints) -> None:
    for replica, context in enumerate(contexts):
        actions[replica] = plan[replica, context]
