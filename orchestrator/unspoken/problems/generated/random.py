"""Problems whose means are drawn evenly from the range. Their `seed` is not the run's."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from unspoken.problems import limits
from unspoken.problems.kind import (
    ONE_STAGE_ONLY,
    TWO_AGENTS_ONLY,
    UNIT,
    Actions,
    Depth,
    Horizon,
    Kind,
    Seed,
    States,
)
from unspoken.problems.levels import plain_levels
from unspoken.problems.models import Transitions, mdp_model, starting_in, table_model
from unspoken.problems.star import NOT_IN_A_STAR, star_problem
from unspoken_environment.problem import Problem
from unspoken_runtime.arrays import Floats
from unspoken_runtime.errors import InputError


def generator(seed: int) -> np.random.Generator:
    """Name the algorithm, since NumPy's default may change and a seed must keep its problem."""
    return np.random.Generator(np.random.PCG64(seed))


class RandomKind(Kind):
    rows: Actions = 10
    columns: Actions = 10
    seed: Seed = 0

    def draw(self, rng: np.random.Generator, tables: int, *shape: int) -> list[Floats]:
        """Return tables of means. The first ones do not depend on how many are asked for."""
        limits.require("environment", tables * math.prod(shape), "cells", limits.CELLS)
        return list(rng.uniform(*(self.range or UNIT), (tables, *shape)))


class RandomTable(RandomKind):
    """A table of random means, for two agents or a chain."""

    unsupported = ONE_STAGE_ONLY

    depth: Depth = 2
    general_sum: bool = False

    def build(self) -> Problem:
        if self.general_sum and self.depth > 2:
            raise InputError("environment.depth: a general-sum game has two agents, not a chain")
        sizes = (self.rows, *[self.columns] * (self.depth - 1))
        model = table_model(*self.draw(generator(self.seed), 1 + self.general_sum, *sizes))
        return self.finish(Problem(levels=plain_levels(sizes, "environment"), models=(model,)))


class RandomStar(RandomKind):
    """A table of random means for each of several followers."""

    unsupported = NOT_IN_A_STAR

    followers: Annotated[int, Field(ge=1, le=limits.FOLLOWERS)] = 4

    def build(self) -> Problem:
        tables = self.draw(generator(self.seed), self.followers, self.rows, self.columns)
        return self.finish(star_problem(tables))


class RandomMdp(RandomKind):
    """An MDP with random means, in which each cell leads to a few random states."""

    unsupported = TWO_AGENTS_ONLY

    rows: Actions = 3
    columns: Actions = 3
    states: States = 10
    horizon: Horizon = 5
    successors: Annotated[int, Field(ge=1)] = 3
    stationary: bool = True
    general_sum: bool = False

    def build(self) -> Problem:
        rng = generator(self.seed)
        shape = (1 if self.stationary else self.horizon, self.states * self.rows * self.columns)
        successors = min(self.successors, self.states)
        limits.require("environment", math.prod(shape) * successors, "outcomes", limits.OUTCOMES)
        rewards = self.draw(rng, 1 + self.general_sum, *shape)

        # Rising offsets are distinct, and a random turn of the circle makes every state as likely.
        offset = np.sort(rng.integers(self.states - successors + 1, size=(*shape, successors)))
        offset += np.arange(successors) + rng.integers(self.states, size=(*shape, 1))
        transitions = Transitions(
            counts=np.full(shape, successors),
            next_state=np.sort(offset % self.states).ravel(),
            probability=rng.dirichlet(np.ones(successors), shape).ravel(),
        )
        return self.finish(
            Problem(
                levels=plain_levels((self.rows, self.columns), "environment"),
                models=(mdp_model(transitions, *rewards, place="environment"),),
                horizon=self.horizon,
                start=starting_in(0, self.states),
            )
        )
