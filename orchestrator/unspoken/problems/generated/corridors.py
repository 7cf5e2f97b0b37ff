"""MDPs that test exploration: a line of states, a prize at the far end, a pittance near at hand.

In each state one pair of actions leads on. The leader's action 0 takes the pittance.
"""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from pydantic import Field

from unspoken.problems import limits
from unspoken.problems.generated.random import generator
from unspoken.problems.kind import TWO_AGENTS_ONLY, Actions, Horizon, Kind, Seed, Share, States
from unspoken.problems.levels import numbered
from unspoken.problems.models import Transitions, mdp_model, starting_in
from unspoken_environment.problem import Level, Problem
from unspoken_runtime.arrays import Flags, Floats, Ints


class Corridor(Kind):
    unsupported = TWO_AGENTS_ONLY

    states: States = 5
    rows: Annotated[int, Field(ge=2, le=limits.ACTIONS)] = 2
    columns: Actions = 3
    horizon: Horizon | None = None
    pittance: Share = 0.02
    seed: Seed = 0

    @abstractmethod
    def moves(self, state: Ints, takes_pittance: Flags, right: Flags) -> tuple[Ints, Floats]:
        """Take `[cell, 1]` arrays; return next states and probabilities, `[cell, successor]`."""

    def build_corridor(
        self, levels: tuple[Level, Level], state_labels: tuple[str, ...], horizon: int
    ) -> Problem:
        rng = generator(self.seed)
        right_row = rng.integers(1, self.rows, self.states)
        right_column = rng.integers(self.columns, size=self.states)
        sizes = (self.states, self.rows, self.columns)
        limits.require("environment", self.states * self.rows * self.columns, "cells", limits.CELLS)
        state, row, column = np.indices(sizes).reshape(3, -1, 1)
        right = (row == right_row[state]) & (column == right_column[state])

        last = self.states - 1
        rewards = (right & (state == last)) + self.pittance * ((state == 0) & (row == 0))
        self.require_in_range(rewards, lambda _: "environment")
        next_state, probability = self.moves(state, row == 0, right)
        transitions = Transitions.from_lists(next_state.clip(0, last)[None], probability[None])
        horizon = self.horizon or horizon
        limits.require("environment.horizon", horizon, "stages", limits.HORIZON)
        return self.finish(
            Problem(
                levels=levels,
                models=(mdp_model(transitions, rewards.T, place="environment"),),
                horizon=horizon,
                start=starting_in(0, self.states),
                state_labels=state_labels,
            )
        )


class River(Corridor):
    """Row upstream to a prize: the leader picks the course, the follower the stroke."""

    progress: Share = 0.75

    def build(self) -> Problem:
        courses = ("drift", *numbered("course ", self.rows)[1:])
        levels = Level("course", courses), Level("stroke", numbered("stroke ", self.columns))
        places = ("mouth", *numbered("reach ", self.states)[1:-1], "spring")
        return self.build_corridor(levels, places, 2 * self.states)

    def moves(self, state: Ints, takes_pittance: Flags, right: Flags) -> tuple[Ints, Floats]:
        # The chances of going down, staying and going up.
        rowing = np.where(right, [0, 1 - self.progress, self.progress], [0.5, 0.5, 0])
        return state + np.array([-1, 0, 1]), np.where(takes_pittance, [1.0, 0, 0], rowing)


class Lock(Corridor):
    """Open a combination lock: each pin needs the right pair, and a wrong one resets them all."""

    rows: Annotated[int, Field(ge=2, le=limits.ACTIONS)] = 3

    def build(self) -> Problem:
        dials = ("give up", *numbered("dial ", self.rows)[1:])
        levels = Level("dial", dials), Level("notch", numbered("notch ", self.columns))
        return self.build_corridor(levels, numbered("pins set: ", self.states), self.states)

    def moves(self, state: Ints, takes_pittance: Flags, right: Flags) -> tuple[Ints, Floats]:
        return np.where(right, state + 1, 0), np.ones(state.shape)
