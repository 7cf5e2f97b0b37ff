"""The batch form of a user's learner: one instance for all replicas, and NumPy arrays.

    class Greedy:
        batch = True

        def __init__(self, briefing, **settings): ...
        def act(self, view) -> actions[replica]: ...
        def learn(self, feedback): ...

It is handed what a built-in learner is, as copies that it may keep or change, and what the simple
form has besides. With `save` and `load` it keeps its own checkpoints.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unspoken_learning.actions import Referee
from unspoken_learning.contract import BatchLearner
from unspoken_protocol.arrays import Flags, Floats, Ints, NamedArrays
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.messages import Feedback, View


@dataclass(slots=True)
class BatchView(View):
    leader_action: Ints | None
    """`[replica]`, with `MISSED` for a miss. None in a seat that sees no action."""
    allowed: Flags
    """`[replica, action]`: whether it is on offer. Read-only."""


@dataclass(slots=True)
class BatchFeedback(Feedback):
    leader_action: Ints | None
    reward: Floats
    """In the problem's own units. More is better: a cost arrives as its negative."""


class OneForAllReplicas(BatchLearner):
    """Seats a batch-form class. Copies protect the arrays that a process's seats share."""

    def __init__(self, learner: type, briefing: Briefing, settings: dict[str, Any]) -> None:
        self._briefing, self._referee = briefing, Referee(briefing)
        self._everything = np.broadcast_to(True, (briefing.replicas, briefing.actions))
        self._learner = learner(replace(briefing), **settings)

    def act(self, view: View) -> Ints:
        briefing, earlier = self._briefing, _copies(view.earlier_actions)
        contexts = briefing.context(view.earlier_actions, briefing.replicas)
        allowed = self._everything if briefing.offers is None else briefing.allowed[contexts]
        leader_action = earlier[0] if earlier else None
        own = BatchView(
            view.episode, view.stage, view.state.copy(), earlier, leader_action, allowed
        )
        return self._referee.from_batch(self._learner.act(own), contexts)

    def learn(self, feedback: Feedback) -> None:
        earlier = _copies(feedback.earlier_actions)
        own = BatchFeedback(
            released=feedback.released,
            stage=feedback.stage,
            replica=feedback.replica.copy(),
            delay=feedback.delay.copy(),
            state=feedback.state.copy(),
            earlier_actions=earlier,
            action=feedback.action.copy(),
            score=feedback.score.copy(),
            next_state=feedback.next_state.copy(),
            leader_action=earlier[0] if earlier else None,
            reward=self._briefing.range[0] + self._briefing.span * feedback.score,
        )
        self._learner.learn(own)

    def save(self) -> NamedArrays:
        state = self._learner.save()
        if not isinstance(state, dict) or not all(isinstance(name, str) for name in state):
            raise TypeError("`save` must return a dict of arrays by name")
        arrays = {name: np.asarray(value) for name, value in state.items()}
        for name, array in arrays.items():
            if array.dtype.hasobject:
                raise TypeError(f"`save` returned Python objects under {name!r}, not an array")
        return arrays

    def load(self, arrays: NamedArrays) -> None:
        self._learner.load(arrays)


def _copies(arrays: tuple[Ints, ...]) -> tuple[Ints, ...]:
    return tuple([array.copy() for array in arrays])
