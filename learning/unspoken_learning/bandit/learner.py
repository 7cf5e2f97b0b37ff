"""What all bandit learners share: streams, and messages unpacked for their kernels."""

from typing import Any

import numpy as np

from unspoken_learning.contract import BatchLearner
from unspoken_learning.lanes import prefetch
from unspoken_protocol.arrays import Floats, Ints
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.kernels import inlined
from unspoken_protocol.messages import Feedback, View

_AHEAD = 20


class BanditLearner(BatchLearner):
    """Holds an independent learner for each replica and context."""

    def __init__(self, briefing: Briefing) -> None:
        self.streams = briefing.streams()
        self._number = briefing.context

    def _contexts(self, view: View) -> Ints:
        """Return `[replica]` contexts."""
        return self._number(view.earlier_actions, len(self.streams))

    def _pieces(self, feedback: Feedback) -> tuple[Ints, Ints, Ints, Floats]:
        """Return `[piece]` replicas, contexts, actions and scores."""
        contexts = self._number(feedback.earlier_actions, len(feedback.replica))
        return feedback.replica, contexts, feedback.action, feedback.score


@inlined
def place(numbers: Ints, piece: int) -> Any:
    """Return `numbers[piece]` unsigned: as an index it then needs no test for being negative."""
    return np.uint64(numbers[piece])


@inlined
def fetch_ahead(arms: Floats, replicas: Ints, contexts: Ints, piece: int) -> None:
    """Send for a later piece's `arms[replica, context]`: a large batch's rows outgrow the cache."""
    if arms.shape[1] > 1:  # Otherwise the rows lie in order, and the processor sees them coming.
        later = min(piece + _AHEAD, len(replicas) - 1)
        prefetch(arms[place(replicas, later), place(contexts, later)])
