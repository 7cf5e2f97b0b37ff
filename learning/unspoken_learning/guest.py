"""A user's learner, of either form, behind the checks that built-in learners do not need."""

from dataclasses import replace
from typing import Any

import numpy as np

from unspoken_learning.contract import BatchLearner
from unspoken_learning.simple import OneForEachReplica
from unspoken_protocol.arrays import Ints, NamedArrays
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.messages import Feedback, View


class BadActionError(ValueError):
    """`act` returned something that is not an action on offer."""


def saves_itself(learner: type) -> bool:
    """Whether a class is in the batch form and hands over its state as named arrays."""
    return all(getattr(learner, name, False) for name in ("batch", "save", "load"))


class Guest(BatchLearner):
    def __init__(self, learner: type, briefing: Briefing, settings: dict[str, Any]) -> None:
        for method in ("act", "learn"):
            if not callable(getattr(learner, method, None)):
                raise TypeError(f"{learner.__name__} has no method `{method}`")
        self._briefing = briefing
        self._batch = getattr(learner, "batch", False) is True
        self._learner: Any = (
            learner(briefing, **settings)
            if self._batch
            else OneForEachReplica(learner, briefing, settings)
        )

    def act(self, view: View) -> Ints:
        chosen = self._learner.act(self._own_copy(view))
        replicas = self._briefing.replicas
        if self._batch and np.shape(chosen) != (replicas,):
            raise BadActionError(f"act returned shape {np.shape(chosen)}, not ({replicas},)")
        if not (isinstance(chosen, np.ndarray) and chosen.dtype.kind in "iu"):
            for kind in set(map(type, chosen)):
                if kind is bool or not issubclass(kind, int | np.integer):
                    wrong = next(action for action in chosen if type(action) is kind)
                    raise BadActionError(f"act returned {wrong!r}, which is not an integer")
        actions = np.array(chosen, np.int64)
        self._check_on_offer(actions, view)
        return actions

    def learn(self, feedback: Feedback) -> None:
        self._learner.learn(self._own_copy(feedback))

    def save(self) -> NamedArrays:
        return {name: np.asarray(value) for name, value in self._learner.save().items()}

    def load(self, arrays: NamedArrays) -> None:
        self._learner.load(arrays)

    def _own_copy(self, message: Any) -> Any:
        """Within one process, seats share arrays, and a batch learner might write to them."""
        if not self._batch:
            return message
        fields = {name: getattr(message, name) for name in message.__slots__}
        copies = {name: v.copy() for name, v in fields.items() if isinstance(v, np.ndarray)}
        return replace(
            message, **copies, earlier_actions=tuple(map(np.copy, message.earlier_actions))
        )

    def _check_on_offer(self, actions: Ints, view: View) -> None:
        count = self._briefing.actions
        wrong = actions.view(np.uint64) >= count  # A negative one reads as huge.
        if wrong.any():
            raise BadActionError(f"act returned {actions[wrong][0]}; actions are 0 to {count - 1}")
        if self._briefing.offers is not None:
            context = self._briefing.context(view.earlier_actions, len(actions))
            wrong = ~self._briefing.allowed[context, actions]
            if wrong.any():
                raise BadActionError(f"act returned {actions[wrong][0]}, which is not on offer")
