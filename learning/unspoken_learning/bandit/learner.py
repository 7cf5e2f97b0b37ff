"""What all bandit learners share: random streams, and messages unpacked for their kernels."""

from typing import Any

import numpy as np

from unspoken_learning.simd import prefetch
from unspoken_protocol.contract import Briefing, Feedback, Learner, View
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.kernels import inlined

_PREFETCH_DISTANCE = 20
"""How many pieces of feedback ahead a kernel prefetches."""


class BanditLearner(Learner):
    """Holds an independent learner for each replica and prefix."""

    def __init__(self, briefing: Briefing) -> None:
        self.streams = briefing.streams()
        self._prefix_of = briefing.prefix

    def _prefixes(self, view: View) -> Ints:
        """Return `[replica]` prefixes."""
        return self._prefix_of(view.earlier_actions, len(self.streams))

    def _pieces(self, feedback: Feedback) -> tuple[Ints, Ints, Ints, Floats]:
        """Return `[piece]` replicas, prefixes, actions and scores."""
        prefixes = self._prefix_of(feedback.earlier_actions, len(feedback.replica))
        return feedback.replica, prefixes, feedback.action, feedback.score


@inlined
def unsigned_at(numbers: Ints, piece: int) -> Any:
    """Return `numbers[piece]` as an unsigned index, which numba need not test for a sign."""
    return np.uint64(numbers[piece])


@inlined
def prefetch_row(arms: Floats, replicas: Ints, prefixes: Ints, piece: int) -> None:
    """Prefetch a later piece's `arms[replica, prefix]`, since a large batch outgrows the cache."""
    if arms.shape[1] > 1:  # Otherwise the rows lie in order, and are prefetched anyway.
        later = min(piece + _PREFETCH_DISTANCE, len(replicas) - 1)
        prefetch(arms[unsigned_at(replicas, later), unsigned_at(prefixes, later)])
