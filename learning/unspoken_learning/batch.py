"""Runs a user's learner of the batch form. `unspoken_protocol.contract` describes the form."""

from dataclasses import replace
from typing import Any

import numpy as np

from unspoken_learning.action_validator import ActionValidator
from unspoken_protocol.contract import Briefing, Feedback, Learner, View
from unspoken_runtime.arrays import Ints, NamedArrays

BatchView = View
BatchFeedback = Feedback


class OneForAllReplicas(Learner):
    """Holds the one instance, and hands it copies, since seats in one process share arrays."""

    def __init__(self, learner: type, briefing: Briefing, settings: dict[str, Any]) -> None:
        self._briefing, self._validator = briefing, ActionValidator(briefing)
        self._all_allowed = np.broadcast_to(True, (briefing.replicas, briefing.actions))
        self._learner = learner(replace(briefing), **settings)

    def act(self, view: View) -> Ints:
        briefing, earlier = self._briefing, _copies(view.earlier_actions)
        prefixes = briefing.prefix(view.earlier_actions, briefing.replicas)
        allowed = self._all_allowed if briefing.offers is None else briefing.allowed[prefixes]
        copied = View(view.episode, view.stage, view.state.copy(), earlier, allowed)
        return self._validator.from_batch(self._learner.act(copied), prefixes)

    def learn(self, feedback: Feedback) -> None:
        earlier = _copies(feedback.earlier_actions)
        copied = Feedback(
            released=feedback.released,
            stage=feedback.stage,
            replica=feedback.replica.copy(),
            delay=feedback.delay.copy(),
            state=feedback.state.copy(),
            earlier_actions=earlier,
            action=feedback.action.copy(),
            score=feedback.score.copy(),
            next_state=feedback.next_state.copy(),
            reward=self._briefing.range[0] + self._briefing.span * feedback.score,
        )
        self._learner.learn(copied)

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
