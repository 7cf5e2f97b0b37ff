"""Runs a learner of the compiled form for a whole batch. `unspoken_protocol.contract` has the form.

The built-in learners and users' compiled ones all go through this driver. It is their only loop
over replicas, besides that of `unspoken_environment.compiled_loop`.
"""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from unspoken_learning.action_validator import BadActionError, not_on_offer
from unspoken_learning.prefetching import AHEAD, fetch, lines_to_fetch
from unspoken_learning.seated import ACT, NOTHING, Seated, SeatedUsers
from unspoken_protocol.contract import (
    Briefing,
    CompiledBriefing,
    CompiledFeedback,
    CompiledView,
    Feedback,
    Learner,
    View,
)
from unspoken_protocol.draws import Stream
from unspoken_runtime.arrays import Floats, Ints, NamedArrays
from unspoken_runtime.compiled.replicas import Replicas
from unspoken_runtime.kernels import kernel
from unspoken_runtime.user_code.loading import is_ours

__all__ = ["CompiledBriefing", "CompiledFeedback", "CompiledLearner", "CompiledView", "Fault"]


class Fault(NamedTuple):
    """Where a user's compiled learner failed, and with what."""

    method: str
    episode: int
    stage: int
    error: Exception


class CompiledLearner(Learner):
    def __init__(self, make: Callable[[CompiledBriefing], Any], briefing: Briefing) -> None:
        facts = {field.name: getattr(briefing, field.name) for field in fields(Briefing)}
        one = make(CompiledBriefing(**facts, rng=Stream(briefing.streams())))
        self._briefing, self._ours = briefing, is_ours(type(one).__module__)
        self._learners = Replicas(one, briefing.replicas)
        seated = (Seated if self._ours else SeatedUsers)(self._learners, briefing)
        self._seated = Replicas(seated, briefing.replicas)
        self._no_earlier = np.zeros((0, 0), np.int64)
        self._remaining = np.zeros(briefing.replicas * (briefing.max_delay > 0), np.int64)
        self._lines = lines_to_fetch(self._learners, briefing)
        if callable(getattr(one, "start", None)):
            _start(self._learners, briefing.replicas)

    @property
    def state(self) -> Replicas[Any]:
        """The learner's attributes, each with a first axis of replicas."""
        return self._learners

    @property
    def seated(self) -> Replicas[Seated]:
        """What the compiled loop calls in place of `act` and `learn`."""
        return self._seated

    def compile(self) -> None:
        """Compile `act` and `learn` now, by calling them for no replica."""
        none = np.zeros(0, np.int64)
        self.act(View(0, 0, none, ()))
        self.learn(Feedback(0, 0, none, none, none, (), none, np.zeros(0), none))

    def act(self, view: View) -> Ints:
        actions = np.empty(len(view.state), np.int64)
        earlier = self._by_piece(view.earlier_actions)
        try:
            _act(self._seated, view.episode, view.stage, view.state, earlier, actions)
        except Exception as error:
            raise self._explained(error) from None
        return actions

    def learn(self, feedback: Feedback) -> None:
        try:
            _learn(
                self._seated,
                feedback.released,
                feedback.stage,
                feedback.replica,
                feedback.delay,
                feedback.state,
                self._by_piece(feedback.earlier_actions),
                feedback.action,
                feedback.score,
                feedback.next_state,
                self._remaining,
                self._briefing.max_delay + 1,
                self._lines,
            )
        except Exception as error:
            raise self._explained(error) from None

    def save(self) -> NamedArrays:
        return self._learners.save()

    def load(self, arrays: NamedArrays) -> None:
        self._learners.load(arrays)

    def fault(self, error: Exception, replicas: range) -> Fault | None:
        """Say where the error arose, if that was in one of these replicas of a user's learner."""
        seated = self._seated
        if self._ours or not (calling := seated.calling[replicas.start : replicas.stop]).any():
            return None
        replica = replicas[np.argmax(calling != NOTHING)]
        if isinstance(error, BadActionError):
            error = not_on_offer(self._briefing, seated.action[replica], replica)
        else:
            error.add_note(f"(in replica {self._briefing.first_replica + replica})")
        method = "act" if seated.calling[replica] == ACT else "learn"
        return Fault(method, seated.episode[replica], seated.stage[replica], error)

    def _explained(self, error: Exception) -> Exception:
        fault = self.fault(error, range(self._briefing.replicas))
        return fault.error if fault else error

    def _by_piece(self, earlier: tuple[Ints, ...]) -> Ints:
        """Return the earlier actions as `[piece, level]`."""
        if len(earlier) == 1:
            return earlier[0][:, None]
        return np.stack(earlier, axis=1) if earlier else self._no_earlier


@kernel
def _start(learners: Replicas[Any], count: int) -> None:
    for replica in range(count):
        learners[replica].start()


@kernel
def _act(
    seated: Replicas[Seated], episode: int, stage: int, state: Ints, earlier: Ints, actions: Ints
) -> None:
    for replica in range(len(actions)):
        actions[replica] = seated[replica].act(episode, stage, state[replica], earlier[replica])


@kernel
def _learn(
    seated: Replicas[Seated],
    released: int,
    stage: int,
    replicas: Ints,
    delay: Ints,
    state: Ints,
    earlier: Ints,
    action: Ints,
    score: Floats,
    next_state: Ints,
    remaining: Ints,
    most: int,
    lines: Ints,
) -> None:
    """`remaining[replica]` is all zeros before and after, and empty if no feedback comes late."""
    late = len(remaining) > 0
    for piece in range(len(replicas) * late):
        remaining[replicas[piece]] += 1
        if remaining[replicas[piece]] > most:
            raise ValueError("the seat was sent more feedback at once than can be on its way")
    for piece in range(len(replicas)):
        if len(lines) and piece + AHEAD < len(replicas):
            later = replicas[piece + AHEAD]
            fetch(lines, later, seated[later].read(earlier[piece + AHEAD])[0])
        replica, left = replicas[piece], 0
        if late:
            left = remaining[replica] = remaining[replica] - 1
        seated[replica].learn(
            released,
            delay[piece],
            stage,
            state[piece],
            earlier[piece],
            action[piece],
            score[piece],
            next_state[piece],
            left,
        )
