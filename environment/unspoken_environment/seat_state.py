"""What the environment keeps for one seat. Every Step that a seat gets is built here."""

import numpy as np

from unspoken_environment.feedback_delay import FeedbackDelay
from unspoken_environment.observations import Observations
from unspoken_environment.worlds.world import Setup
from unspoken_protocol.contract import Feedback, View
from unspoken_protocol.messages import Save, Step
from unspoken_protocol.seats import Seat
from unspoken_runtime.arrays import Flags, Floats, Ints
from unspoken_runtime.compiled.replicas import Replicas
from unspoken_runtime.errors import ProtocolError
from unspoken_runtime.kernels import kernel
from unspoken_runtime.stateful import Stateful


class SeatState(Stateful):
    """Refers to the seats that it sees, and no others: that is the whole of the silence."""

    def __init__(self, index: int, seen: list[SeatState], joint: Ints, setup: Setup) -> None:
        """`joint` is where it puts its joint actions."""
        seat = setup.plan.seats[index]
        briefing = seat.briefing
        self._index, self._seat, self._seen, self._joint = index, seat, seen, joint
        self._everyone = np.arange(briefing.replicas)
        self._zeros = np.zeros(briefing.replicas, np.int64)
        self._allowed, self._punctual = briefing.allowed, briefing.punctual
        self._before: Ints = seen[-1].joint if seen else self._zeros
        self._view = View(0, 0, self._zeros, ())
        self._unsent: Feedback | None = None
        self.number = self.fallbacks = 0
        self.action = np.zeros(briefing.replicas, np.int64)
        self.observations = Replicas(Observations(seat, setup), briefing.replicas)
        self.delay = FeedbackDelay(seat, setup)

    @property
    def seat(self) -> Seat:
        return self._seat

    @property
    def index(self) -> int:
        """Its place among the plan's seats."""
        return self._index

    @property
    def joint(self) -> Ints:
        """`[replica]`: the joint action of this seat and those before it. Each step refills it."""
        return self._joint

    @property
    def missed_actions(self) -> int:
        """How often the seat has failed to see the leader's action, over all replicas."""
        return int(self.observations.misses.sum()) if self._seat.miss else 0

    def compile(self) -> None:
        """Compile what this seat's steps need, so that none has to wait for it."""
        none = self._zeros[:0]
        _append_actions(self._before, none, self._allowed, self._joint)
        if self._seat.miss:
            _miss_some(self.observations, none)
        if self._seat.briefing.totals_only:
            _hold_back(self.observations, np.zeros(0), 0)
        if not self._punctual:
            self.delay.compile()

    def prompt(self, episode: int, stage: int, state: Ints) -> Step:
        """Ask the seat to act, and hand it any feedback that it has not had."""
        earlier = tuple([seen.action for seen in self._seen])
        if self._seat.miss:
            earlier = (earlier[0].copy(), *earlier[1:])
            _miss_some(self.observations, earlier[0])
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
            score = score.copy()
            _hold_back(self.observations, score, view.stage)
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
        if not self._punctual:
            self._unsent = self.delay.exchange(feedback, lost)
        elif not lost:
            self._unsent = feedback

    def _fallback(self) -> Ints:
        """The seat's previous action, or the first on offer where that one is not."""
        self.fallbacks += 1
        offered = self._allowed[self._before]
        return np.where(offered[self._everyone, self.action], self.action, offered.argmax(axis=1))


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
def _miss_some(observations: Replicas[Observations], action: Ints) -> None:
    for replica in range(len(action)):
        action[replica] = observations[replica].leader_action(action[replica])


@kernel
def _hold_back(observations: Replicas[Observations], score: Floats, stage: int) -> None:
    for replica in range(len(score)):
        score[replica] = observations[replica].score(score[replica], stage)
