"""The run loop of `game.py` for one replica, compiled together with its world and its learners."""

from typing import Any

import numpy as np

from unspoken_environment.compiled_loop.players import Team
from unspoken_environment.plan import Plan
from unspoken_environment.regret.branch_totals import BranchTotals, Counts
from unspoken_environment.worlds.simulator import Simulator
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.compiled.attributes import Compiled
from unspoken_runtime.compiled.replicas import Replicas
from unspoken_runtime.kernels import kernel, natural

FIRST, END, WINDOW, LATE, POINT = range(5)
"""The fields of a *segment*: a run of episodes that lie in one window, all before the last tenth or
all within it. `POINT` says where to write the sums at its end, or is -1."""


class ReplicaGame(Compiled):
    fixed = ("_is_bandit",)

    def __init__(self, plan: Plan, world: Any, team: Team, branches: Any) -> None:
        self.world: Simulator = world
        self.team = team
        self.branches: list[BranchTotals] = branches
        self.actions = np.zeros(len(plan.seats), np.int64)
        self.joints = np.zeros(len(plan.seats), np.int64)
        """`[seat]`: the joint action of that seat and those that it sees."""
        self._horizon, self._is_bandit = plan.problem.horizon, plan.problem.is_bandit

    def play(self, first: int, end: int, counts: Counts, replica: int) -> None:
        world, actions = self.world, self.actions
        joint = self.joints[natural(len(actions) - len(self.branches)) :]  # The last seats'.
        for episode in range(first, end):
            state = world.reset()
            for stage in range(1 if self._is_bandit else self._horizon):
                self.team.act(episode, stage, state, actions, self.joints)
                next_state = world.step(stage, state, joint)
                for branch in range(len(self.branches)):
                    totals = self.branches[branch]
                    scores = world.score(0), world.score(totals.last_seat())
                    totals.enter(stage, state, joint[branch], scores[0], scores[1])
                    totals.count(counts, replica, stage, state, joint[branch])
                self.team.learn(episode, stage, state, actions, world, next_state)
                state = next_state


@kernel
def play_segments(
    games: Replicas[ReplicaGame],
    first: int,
    end: int,
    segments: Ints,
    plays: Ints,
    late: Ints,
    sums: Floats,
) -> None:
    """Take these replicas, numbered from `first` up to `end`, through all segments, one by one.

    `plays` is `[window, state, choice]`, and `sums` is `[branch, field, point, replica]`.
    """
    for replica in range(first, end):
        game = games[replica - first]
        for number in range(len(segments)):
            segment = segments[number]
            counts = Counts(plays[segment[WINDOW]], late[: len(late) * segment[LATE]])
            game.play(segment[FIRST], segment[END], counts, replica)
            for branch in range(len(game.branches) * (segment[POINT] >= 0)):
                game.branches[branch].write_sums(sums[branch, :, segment[POINT], replica])
