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

from unspoken_protocol.arrays import Flags, Ints
from unspoken_protocol.briefing import MISSED, Briefing
from unspoken_protocol.messages import Feedback, View


@dataclass(frozen=True, kw_only=True)
class SimpleBriefing(Briefing):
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


class OneForEachReplica:
    """Puts a simple-form class into the batch form."""

    def __init__(self, learner: type, briefing: Briefing, settings: dict[str, Any]) -> None:
        facts = {field.name: getattr(briefing, field.name) for field in fields(Briefing)}
        self._briefing = briefing
        self._learners = [
            learner(SimpleBriefing(**facts, rng=rng), **deepcopy(settings))
            for rng in briefing.generators()
        ]
        allowed = briefing.allowed.copy()
        allowed.flags.writeable = False
        self._allowed = list(allowed)  # Each row is made once, rather than at every step.

    def act(self, view: View) -> list[Any]:
        contexts = self._briefing.context(view.earlier_actions, len(view.state))
        views = map(
            SimpleView,
            repeat(view.episode),
            repeat(view.stage),
            view.state.tolist(),
            self._by_replica(view.earlier_actions),
            map(self._allowed.__getitem__, contexts.tolist()),
        )
        return [learner.act(seen) for learner, seen in zip(self._learners, views, strict=True)]

    def learn(self, feedback: Feedback) -> None:
        pieces = map(
            SimpleFeedback,
            feedback.episode.tolist(),
            repeat(feedback.stage),
            feedback.state.tolist(),
            self._by_replica(feedback.earlier_actions),
            feedback.action.tolist(),
            (self._briefing.range[0] + self._briefing.span * feedback.score).tolist(),
            feedback.score.tolist(),
            feedback.next_state.tolist(),
        )
        for replica, piece in zip(feedback.replica.tolist(), pieces, strict=True):
            self._learners[replica].learn(piece)

    def _by_replica(self, earlier: tuple[Ints, ...]) -> Iterable[tuple[int | None, ...]]:
        if not earlier:
            return repeat(())
        columns = [actions.tolist() for actions in earlier]
        if self._briefing.misses:
            columns[0] = [None if action == MISSED else action for action in columns[0]]
        return zip(*columns, strict=True)
