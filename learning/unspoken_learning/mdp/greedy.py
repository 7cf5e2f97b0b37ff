"""What all MDP learners share: tables of values, and playing the action whose value is largest."""

from abc import abstractmethod

import numpy as np

from unspoken_learning.argmax import argmax, largest
from unspoken_learning.mdp.steps import Steps
from unspoken_learning.mdp.totals import Totals
from unspoken_protocol.contract import Briefing, Feedback, Learner, View
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.kernels import inlined, kernel


class Greedy(Learner):
    """Holds `q[replica, stage, state, prefix, action]` and `v[replica, stage, state]`.

    A follower's prefix is the leader's action, and a missed one is one more prefix, the last.
    A seat that sees nobody has no prefix axis in `q`. `v` has a last stage of zeros.
    Q is minus infinity where an action is not on offer, and stays so since nobody plays it.
    """

    def __init__(self, briefing: Briefing, start: Floats) -> None:
        """All values at a stage begin at `start[stage]`."""
        replicas, horizon, states = briefing.replicas, briefing.horizon, briefing.states
        self._q = np.empty((replicas, horizon, states, briefing.prefixes, briefing.actions))
        self._q[:] = np.where(briefing.allowed, start[:, None, None, None], -np.inf)
        self.q = self._q if briefing.above else self._q[:, :, :, 0]
        self.v = np.zeros((replicas, horizon + 1, states))
        self.v[:, :-1] = start[:, None]
        self.streams = briefing.streams()
        self.totals = Totals(briefing, self._q.shape) if briefing.totals_only else None
        self._briefing = briefing
        self._seen = briefing.prefixes - briefing.misses
        """The number of prefixes in which the leader's action was seen: all but that of a miss."""

    def act(self, view: View) -> Ints:
        prefixes = self._briefing.prefix(view.earlier_actions, len(view.state))
        actions = self.choose(view, prefixes)
        if self.totals:
            self.totals.record(view, prefixes, actions)
        return actions

    def learn(self, feedback: Feedback) -> None:
        prefixes = self._briefing.prefix(feedback.earlier_actions, len(feedback.replica))
        steps = Steps(
            feedback.stage, feedback.replica, feedback.state, prefixes,
            feedback.action, feedback.score, feedback.next_state,
        )  # fmt: skip
        for part in self.totals.split(steps, feedback.episode) if self.totals else (steps,):
            self.update(part)

    def choose(self, view: View, prefixes: Ints) -> Ints:
        actions = np.empty(len(prefixes), np.int64)
        _choose(self._q, self.streams, view.stage, view.state, prefixes, actions)
        return actions

    @abstractmethod
    def update(self, steps: Steps) -> None:
        """Take in steps, each with its own score."""


def stages_left(briefing: Briefing) -> Floats:
    """`[stage]`: the most that the rest of an episode can score."""
    return np.arange(briefing.horizon, 0, -1, dtype=np.float64)


@inlined
def best_value(q: Floats, seen: int) -> float:
    """Return the largest of `q[prefix, action]` over the `seen` prefixes, leaving out a miss."""
    best = largest(q[0])
    for prefix in range(1, seen):
        best = max(best, largest(q[prefix]))
    return best


@kernel
def _choose(
    q: Floats, streams: Streams, stage: int, states: Ints, prefixes: Ints, actions: Ints
) -> None:
    for replica, state in enumerate(states):
        actions[replica] = argmax(q[replica, stage, state, prefixes[replica]], streams, replica)
