"""What all bandit learners share: streams, and messages unpacked for their kernels."""

from typing import Any

import numpy as np

from unspoken_learning.simd import prefetch
from unspoken_protocol.contract import Briefing, Feedback, Learner, View
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.kernels import inlined

_AHEAD = 20


class BanditLearner(Learner):
    """Holds an independent learner for each replica and prefix."""

    def __init__(self, briefing: Briefing) -> None:
        self.streams = briefing.streams()
        self._number = briefing.prefix

    def _prefixes(self, view: View) -> Ints:
        """Return `[replica]` prefixes."""
        return self._number(view.earlier_actions, len(self.streams))

    def _pieces(self, feedback: Feedback) -> tuple[Ints, Ints, Ints, Floats]:
        """Return `[piece]` replicas, prefixes, actions and scores."""
        prefixes = self._number(feedback.earlier_actions, len(feedback.replica))
        return feedback.replica, prefixes, feedback.action, feedback.score


@inlined
def place(numbers: Ints, piece: int) -> Any:
    """Return `numbers[piece]` unsigned: as an index it then needs no test for being negative."""
    return np.uint64(numbers[piece])


@inlined
def fetch_ahead(arms: Floats, replicas: Ints, prefixes: Ints, piece: int) -> None:
    """Send for a later piece's `arms[replica, prefix]`: a large batch's rows outgrow the cache."""
    if arms.shape[1] > 1:  # Otherwise the rows lie in order, and the processor sees them coming.
        later = min(piece + _AHEAD, len(replicas) - 1)
        prefetch(arms[place(replicas, later), place(prefixes, later)])
