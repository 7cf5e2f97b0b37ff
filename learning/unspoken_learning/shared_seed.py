"""The common-information baseline: every seat runs one central learner and plays its own part.

All seats get the same key, so their copies choose the same joint action for as long as they get
the same feedback. The other teams have no such agreement. With independent noise, or feedback
that is late or lost for one seat only, the copies diverge.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from unspoken_protocol.contract import MISSED, Briefing, Feedback, Learner, View
from unspoken_runtime.arrays import Ints


class SharedSeed(Learner):
    """`chosen[episode, stage, replica]` is a ring buffer of joint actions awaiting feedback."""

    def __init__(
        self,
        briefing: Briefing,
        central: Callable[[Briefing], Learner],
        offered: list[int] | None,
    ) -> None:
        """`central` builds the learner of joint actions; `offered` lists them, None for all."""
        self.central = central(central_briefing(briefing, offered))
        self.chosen = np.zeros((briefing.max_delay + 1, briefing.horizon, briefing.replicas), int)
        self._briefing = briefing
        self._below = math.prod(briefing.below)

    def act(self, view: View) -> Ints:
        joint = self.central.act(View(view.episode, view.stage, view.state, ()))
        self.chosen[view.episode % len(self.chosen), view.stage] = joint
        actions = joint // self._below % self._briefing.actions
        if self._briefing.offers is None:
            return actions
        # Copies that have diverged may have chosen for another prefix.
        allowed = self._briefing.allowed[self._briefing.prefix(view.earlier_actions, len(joint))]
        return np.where(allowed[np.arange(len(joint)), actions], actions, allowed.argmax(axis=1))

    def learn(self, feedback: Feedback) -> None:
        """Credit the actions that were seen, and this copy's own choice for the others."""
        chosen = self.chosen[feedback.episode % len(self.chosen), feedback.stage, feedback.replica]
        joint, stride = chosen, self._below
        seen = (*feedback.earlier_actions, feedback.action)
        sizes = (*self._briefing.above, self._briefing.actions)
        for actions, size in zip(reversed(seen), reversed(sizes), strict=True):
            joint = joint + stride * (actions - chosen // stride % size) * (actions != MISSED)
            stride *= size
        self.central.learn(replace(feedback, earlier_actions=(), action=joint))


def central_briefing(briefing: Briefing, offered: list[int] | None = None) -> Briefing:
    """Return the briefing of one seat that takes the actions of all."""
    joint = math.prod((*briefing.above, briefing.actions, *briefing.below))
    offers = None if offered is None else (tuple(np.bincount(offered, minlength=joint).tolist()),)
    return replace(
        briefing, actions=joint, above=(), below=(), side_by_side=False, offers=offers, misses=False
    )
