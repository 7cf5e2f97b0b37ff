"""The simple form of a learner: one instance for each replica, and plain Python numbers.

    class Greedy:
        def __init__(self, briefing, **settings): ...
        def act(self, view) -> int: ...
        def learn(self, feedback): ...

Such a class needs no import from here. The types below say what it is handed.
"""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, fields
from itertools import repeat
from typing import Any

import numpy as np

from unspoken_learning.actions import Referee
from unspoken_learning.contract import BatchLearner
from unspoken_protocol.arrays import Flags, Ints
from unspoken_protocol.briefing import MISSED, Briefing
from unspoken_protocol.messages import Feedback, View


@dataclass(frozen=True, kw_only=True)
class SimpleBriefing(Briefing):
    replica: int
    """The number of the replica that this instance serves."""
    rng: np.random.Generator
    """This replica's own stream. Draw from nothing else."""


@dataclass(slots=True)
class _Situation:
    episode: int
    stage: int
    state: int
    earlier_actions: tuple[int | None, ...]
    """All the actions that the seat saw, the leader's first; None for one that it missed."""

    @property
    def leader_action(self) -> int | None:
        return self.earlier_actions[0] if self.earlier_actions else None


@dataclass(slots=True)
class SimpleView(_Situation):
    allowed: Flags
    """`[action]`: whether it is on offer."""


@dataclass(slots=True)
class SimpleFeedback(_Situation):
    """What came of one step. It may come late or not at all, so it names that step."""

    action: int
    reward: float
    """In the problem's own units. More is better: a cost arrives as its negative."""
    score: float
    """The reward, rescaled so that `briefing.range` is [0, 1]."""
    next_state: int


class OneForEachReplica(BatchLearner):
    """Seats a simple-form class. Arrays become lists at once: NumPy is slow item by item."""

    def __init__(self, learner: type, briefing: Briefing, settings: dict[str, Any]) -> None:
        facts = {field.name: getattr(briefing, field.name) for field in fields(Briefing)}
        self._briefing, self._referee = briefing, Referee(briefing)
        self._least, self._span = briefing.range[0], briefing.span
        self._learners = [
            learner(SimpleBriefing(**facts, replica=replica, rng=rng), **deepcopy(settings))
            for replica, rng in enumerate(briefing.generators(), briefing.first_replica)
        ]
        allowed = briefing.allowed.copy()
        allowed.flags.writeable = False
        self._allowed = list(allowed)  # Each row is made once, rather than at every step.

    def act(self, view: View) -> Ints:
        contexts = self._briefing.context(view.earlier_actions, len(self._learners))
        episode, stage, allowed = view.episode, view.stage, self._allowed
        chosen = []
        try:
            for learner, state, earlier, context in zip(
                self._learners,
                view.state.tolist(),
                self._by_replica(view.earlier_actions),
                contexts.tolist(),
                strict=False,
            ):
                chosen.append(
                    learner.act(SimpleView(episode, stage, state, earlier, allowed[context]))
                )
        except Exception as error:
            self._name_replica(error, len(chosen))
            raise
        return self._referee.from_list(chosen, contexts)

    def learn(self, feedback: Feedback) -> None:
        learners, stage, least, span = self._learners, feedback.stage, self._least, self._span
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
            episode, reward = feedback.released - delay, least + span * score
            piece = SimpleFeedback(
                episode, stage, state, earlier, action, reward, score, next_state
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
