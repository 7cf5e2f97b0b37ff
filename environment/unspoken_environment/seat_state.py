"""What the environment keeps for one seat. Every Step that a seat gets is built here."""

from typing import ClassVar

import numpy as np

from unspoken_environment.feedback_delay import FeedbackDelay
from unspoken_environment.worlds.world import Setup
from unspoken_protocol.contract import MISSED, Feedback, View
from unspoken_protocol.draws import uniform
from unspoken_protocol.messages import Save, Step
from unspoken_protocol.seats import Seat
from unspoken_runtime.arrays import Flags, Floats, Ints, Streams
from unspoken_runtime.errors import ProtocolError
from unspoken_runtime.kernels import kernel
from unspoken_runtime.stateful import Stateful


class SeatState(Stateful):
    """Refers to the seats that it sees, and no others: that is the whole of the silence."""

    former_names: ClassVar = {"delay": "courier"}

    def __init__(self, index: int, seat: Seat, seen: list["SeatState"], setup: Setup) -> None:
        briefing = seat.briefing
        self._index, self._seat, self._seen = index, seat, seen
        self._everyone = np.arange(briefing.replicas)
        self._zeros = np.zeros(briefing.replicas, np.int64)
        self._allowed = briefing.allowed
        self._before: Ints = seen[-1].joint if seen else self._zeros
        self._joint = np.zeros(briefing.replicas, np.int64)
        self._view = View(0, 0, self._zeros, ())
        self._unsent: Feedback | None = None
        self._total = np.zeros(briefing.replicas)
        self.number = 0
        self.action = np.zeros(briefing.replicas, np.int64)
        self.fallbacks = self.misses = 0
        self.delay = None
        if not briefing.punctual:
            self.delay = FeedbackDelay(seat, setup.streams(f"feedback/{seat.name}"))
        if seat.miss:
            self.streams = setup.streams(f"misses/{seat.name}")
            _draw_misses(self.streams, seat.miss, self.action[:0])
        _append_actions(self._before, self.action[:0], self._allowed, self._joint)  # Compiles.

    @property
    def index(self) -> int:
        """Its place among the plan's seats."""
        return self._index

    @property
    def joint(self) -> Ints:
        """`[replica]`: the joint action of this seat and those before it. Each step refills it."""
        return self._joint

    def prompt(self, episode: int, stage: int, state: Ints) -> Step:
        """Ask the seat to act, and hand it any feedback that it has not had."""
        earlier = tuple([seen.action for seen in self._seen])
        if self._seat.miss:
            earlier = (earlier[0].copy(), *earlier[1:])
            self.misses += _draw_misses(self.streams, self._seat.miss, earlier[0])
        self._view = View(episode, stage, state, earlier)
        return self.step(self._view)

    def step(self, view: View | None) -> Step:
        feedback, self._unsent = self._unsent, None
        self.number += 1
        return Step(self.number, feedback, view)

    def checkpoint(self, episode: int) -> Save:
        self.number += 1
        return Save(self.number, episode)

    def accept(self, action: Ints | None) -> None:
        """Take the seat's actions, or play its fallback if it gave none in time."""
        self.action = self._fallback() if action is None else action
        if not _append_actions(self._before, self.action, self._allowed, self._joint):
            view = self._view
            raise ProtocolError(
                f"the {self._seat.name} chose an action that is not on offer "
                f"at episode {view.episode}, stage {view.stage}"
            )

    def reward(self, score: Floats, next_state: Ints, lost: bool) -> None:
        """Note what came of the step, to go out with the next message unless it is `lost`."""
        view = self._view
        if self._seat.briefing.totals_only:
            score = self._totals_only(score, view.stage)
        feedback = Feedback(
            view.episode,
            view.stage,
            self._everyone,
            self._zeros,
            view.state,
            view.earlier_actions,
            self.action,
            score,
            next_state,
        )
        if self.delay is not None:
            self._unsent = self.delay.exchange(feedback, lost)
        elif not lost:
            self._unsent = feedback

    def _fallback(self) -> Ints:
        """The seat's previous action, or the first on offer where that one is not."""
        self.fallbacks += 1
        offered = self._allowed[self._before]
        return np.where(offered[self._everyone, self.action], self.action, offered.argmax(axis=1))

    def _totals_only(self, score: Floats, stage: int) -> Floats:
        """Give the score of a zero reward until the last stage, and then that of the total."""
        briefing = self._seat.briefing
        zero = -briefing.range[0] / briefing.span
        self._total = (self._total if stage else zero) + score - zero
        return self._total if stage == briefing.horizon - 1 else np.full_like(score, zero)


@kernel
def _append_actions(before: Ints, action: Ints, allowed: Flags, joint: Ints) -> bool:
    """Append each action to the joint action before it, and say whether all are on offer."""
    count, offered, fine = allowed.shape[1], allowed.reshape(-1), True
    for replica in range(len(action)):
        joint[replica] = before[replica] * count + action[replica]
        fine &= bool(np.uint64(action[replica]) < np.uint64(count))
    if fine:
        for replica in range(len(action)):
            fine &= offered[np.uint64(joint[replica])]
    return fine


@kernel
def _draw_misses(streams: Streams, chance: float, action: Ints) -> int:
    misses = 0
    for replica in range(len(action)):
        if uniform(streams, replica) < chance:
            action[replica] = MISSED
            misses += 1
    return misses
