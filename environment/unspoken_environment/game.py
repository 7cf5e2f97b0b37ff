"""The run loop, for bandits and MDPs and for every list of seats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from unspoken_environment.agents import Agents
from unspoken_environment.seat_state import SeatState
from unspoken_environment.worlds.opening import open_world
from unspoken_environment.worlds.world import Setup
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.stateful import Stateful


@dataclass(frozen=True)
class Observers:
    """What watches the loop: the regret, the timing, checkpoints and progress."""

    before_episode: Sequence[Callable[[int], None]] = ()
    after_step: Sequence[Callable[[int, int, Ints, list[Floats]], None]] = ()
    """Each is given the episode, the stage, the states, and each seat's scores."""


class Game(Stateful):
    """All replicas of one problem, and the seats that play it."""

    def __init__(self, setup: Setup) -> None:
        plan = setup.plan
        self.seats: list[SeatState] = []
        joints = np.zeros((len(plan.seats), plan.replicas), np.int64)
        for index, seat in enumerate(plan.seats):
            seen = [self.seats[earlier] for earlier in seat.sees]
            self.seats.append(SeatState(index, seen, joints[index], setup))
        self._horizon = plan.problem.horizon
        # The leader has the first turn. Seats that see equally many others share one.
        by_depth = groupby(self.seats, lambda seat: len(plan.seats[seat.index].sees))
        self._turns = [list(turn) for _, turn in by_depth]
        self._joint = joints[plan.last_seats[0] :]
        self.world = open_world(setup)

    @property
    def joint(self) -> Ints:
        """`[branch, replica]`: the joint actions. Each step refills this array."""
        return self._joint

    def compile(self) -> None:
        for seat in self.seats:
            seat.compile()
        self.world.compile()

    def play(self, episodes: range, agents: Agents, observers: Observers) -> None:
        for episode in episodes:
            for observe in observers.before_episode:
                observe(episode)
            state = self.world.reset(episode)
            for stage in range(self._horizon):
                # The leader chooses its action. After receiving it, the follower chooses its own.
                for turn in self._turns:
                    for seat in turn:
                        agents.send(seat.index, seat.prompt(episode, stage, state))
                    for seat in turn:
                        seat.accept(agents.receive(seat.index))
                # Every agent receives its reward, and observes the next state.
                scores, next_state = self.world.step(episode, stage, state, self._joint)
                for seat in self.seats:
                    seat.reward(scores[seat.index], next_state, self.world.feedback_lost)
                for observe_step in observers.after_step:
                    observe_step(episode, stage, state, scores)
                state = next_state
