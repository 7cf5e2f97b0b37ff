"""Gives each seat of one replica what `SeatState` would send it, and nothing else."""

from functools import reduce
from typing import Any

import numpy as np

from unspoken_environment.feedback_delay import Piece, Queues
from unspoken_environment.observations import Observations
from unspoken_environment.seat_state import SeatState
from unspoken_environment.worlds.simulator import Simulator
from unspoken_runtime.arrays import Ints
from unspoken_runtime.compiled.attributes import Compiled
from unspoken_runtime.compiled.replicas import Replicas, same_type
from unspoken_runtime.kernels import natural


class Player(Compiled):
    """One seat with its learner. `actions` and `joints` are `[seat]`; the learner sees neither."""

    def __init__(self, state: SeatState, learner: Replicas[Any]) -> None:
        seat = state.seat
        self.learner, self.earlier = learner, np.zeros(len(seat.sees), np.int64)
        self.observations: Observations = state.observations  # type: ignore[assignment]
        self.queues: Queues = state.delay.queues  # type: ignore[assignment]
        self._index, self._sees = state.index, seat.sees
        self._actions, self._punctual = seat.briefing.actions, seat.briefing.punctual

    def index(self) -> int:
        """Its seat's number. The first seat, which sees nobody, is known when this is compiled."""
        return natural(self._index) if len(self._sees) else 0

    def act(self, episode: int, stage: int, state: int, actions: Ints, joints: Ints) -> None:
        before = 0
        for level in range(len(self._sees)):
            seen = natural(self._sees[level]) if level else 0
            seen_action, before = actions[seen], joints[seen]
            self.earlier[level] = (
                seen_action if level else self.observations.leader_action(seen_action)
            )
        action = self.learner.act(episode, stage, state, self.earlier)
        own = self.index()
        actions[own], joints[own] = action, before * self._actions + action

    def learn(
        self, episode: int, stage: int, state: int, actions: Ints, world: Simulator, after: int
    ) -> None:
        own = self.index()
        piece = Piece(
            0, state, actions[own], self.observations.score(world.score(own), stage), after
        )
        due, slot = 1, 0
        if not self._punctual:
            slot = self.queues.slot_of(episode)
            due = self.queues.put(stage, slot, piece, self.earlier, False)
        while due:
            due -= 1
            if not self._punctual:
                piece = self.queues.take(stage, slot, self.earlier)
            self.learner.learn(
                episode,
                piece.delay,
                stage,
                piece.state,
                self.earlier,
                piece.action,
                piece.score,
                piece.next_state,
                due,
            )


class PlayerList(Compiled):
    """Seats in a row whose learners are of one class. One compilation serves any number."""

    def __init__(self, players: list[Any]) -> None:
        self.players: list[Player] = players

    def act(self, episode: int, stage: int, state: int, actions: Ints, joints: Ints) -> None:
        for player in self.players:
            player.act(episode, stage, state, actions, joints)

    def learn(
        self, episode: int, stage: int, state: int, actions: Ints, world: Simulator, after: int
    ) -> None:
        for player in self.players:
            player.learn(episode, stage, state, actions, world, after)


class PlayerPair(Compiled):
    """Some seats, and then some more."""

    def __init__(self, first: Team, then: Team) -> None:
        self.first, self.then = first, then

    def act(self, episode: int, stage: int, state: int, actions: Ints, joints: Ints) -> None:
        self.first.act(episode, stage, state, actions, joints)
        self.then.act(episode, stage, state, actions, joints)

    def learn(
        self, episode: int, stage: int, state: int, actions: Ints, world: Simulator, after: int
    ) -> None:
        self.first.learn(episode, stage, state, actions, world, after)
        self.then.learn(episode, stage, state, actions, world, after)


Team = Player | PlayerList | PlayerPair


def seat_team(seats: list[SeatState], learners: list[Replicas[Any]], replicas: int) -> Team:
    """Return all seats as one object, on which `act` and `learn` go through them in order."""
    rows: list[list[Any]] = []
    for seat, learner in zip(seats, learners, strict=True):
        player = Replicas(Player(seat, learner), replicas)
        if not (rows and same_type(rows[-1][0], player)):
            rows.append([])
        rows[-1].append(player)
    return reduce(PlayerPair, [row[0] if len(row) == 1 else PlayerList(row) for row in rows])
