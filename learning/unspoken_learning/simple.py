"""Runs a user's learner of the simple form. `unspoken_protocol.contract` describes the form."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import fields
from itertools import repeat
from typing import Any

import numpy as np

from unspoken_learning.action_validator import ActionValidator
from unspoken_protocol.contract import MISSED, Briefing, Feedback, Learner, SimpleBriefing, View
from unspoken_runtime.arrays import Ints

__all__ = ["OneForEachReplica", "SimpleBriefing", "SimpleFeedback", "SimpleView"]

SimpleView = View[int, int | None]
SimpleFeedback = Feedback[int, int | None, float]


class OneForEachReplica(Learner):
    """Holds an instance for each replica. Arrays become lists, since NumPy is slow item by item."""

    def __init__(self, learner: type, briefing: Briefing, settings: dict[str, Any]) -> None:
        facts = {field.name: getattr(briefing, field.name) for field in fields(Briefing)}
        self._briefing, self._validator = briefing, ActionValidator(briefing)
        self._least, self._span = briefing.range[0], briefing.span
        self._learners = [
            learner(SimpleBriefing(**facts, replica=replica, rng=rng), **deepcopy(settings))
            for replica, rng in enumerate(briefing.generators(), briefing.first_replica)
        ]
        allowed = briefing.allowed.copy()
        allowed.flags.writeable = False
        self._allowed = list(allowed)  # Each row is made once, rather than at every step.

    def act(self, view: View) -> Ints:
        prefixes = self._briefing.prefix(view.earlier_actions, len(self._learners))
        episode, stage, allowed = view.episode, view.stage, self._allowed
        chosen = []
        try:
            for learner, state, earlier, prefix in zip(
                self._learners,
                view.state.tolist(),
                self._by_replica(view.earlier_actions),
                prefixes.tolist(),
                strict=False,
            ):
                chosen.append(learner.act(View(episode, stage, state, earlier, allowed[prefix])))
        except Exception as error:
            self._name_replica(error, len(chosen))
            raise
        return self._validator.from_list(chosen, prefixes)

    def learn(self, feedback: Feedback) -> None:
        learners, least, span = self._learners, self._least, self._span
        released, stage = feedback.released, feedback.stage
        for replica, delay, state, earlier, action, score, next_state in zip(
            feedback.replica.tolist(),
            feedback.delay.tolist(),
            feedback.state.tolist(),
            self._by_replica(feedback.earlier_actions),
            feedback.action.tolist(),
            feedback.score.tolist(),
            feedback.next_state.tolist(),
            strict=False,
        ):
            reward = least + span * score
            piece = Feedback(
                released, stage, replica, delay, state, earlier, action, score, next_state, reward
            )
            try:
                learners[replica].learn(piece)
            except Exception as error:
                self._name_replica(error, replica)
                raise

    def _by_replica(self, earlier: tuple[Ints, ...]) -> Iterable[tuple[int | None, ...]]:
        if not earlier:
            return repeat(())
        columns = list(map(np.ndarray.tolist, earlier))
        if self._briefing.misses:
            columns[0] = [None if action == MISSED else action for action in columns[0]]
        return zip(*columns, strict=False)

    def _name_replica(self, error: Exception, replica: int) -> None:
        error.add_note(f"(in replica {self._briefing.first_replica + replica})")
