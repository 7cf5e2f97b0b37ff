"""A problem, checked and ready to run. Every kind that a scenario names becomes one of these.

A bandit is an MDP with one state and one stage. A *joint action* numbers one action of each
level, row by row. A *cell* numbers a stage, a state and a joint action in the same way.
"""

import math
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import numpy as np

from unspoken_protocol.contract import Noise
from unspoken_runtime.arrays import Flags, Floats, Ints


@dataclass(frozen=True)
class Level:
    """One agent's choice: what is chosen, such as "solvent", and a label for each action."""

    name: str
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Model:
    """What can come of each cell: a list of outcomes, of which each step draws one.

    A table has one outcome in a cell, measurements have one for each row, and an MDP has one for
    each possible next state. A cell with no outcome is never offered (bandits only).
    """

    stages: int
    """1 if every stage is alike, else the horizon."""
    first: Ints
    """`[cell + 1]`: cell `c` owns the outcomes from `first[c]` up to `first[c + 1]`."""
    probability: Floats
    """`[outcome]`, summing to one in each cell."""
    next_state: Ints
    """`[outcome]`"""
    reward: Floats
    """`[objective, outcome]`, before noise. A general-sum game has the follower's row second."""

    @property
    def offered(self) -> Flags:
        """`[cell]`"""
        return np.diff(self.first) > 0

    def at_stage(self, stage: int) -> Model:
        """The model of one stage alone."""
        cells = (len(self.first) - 1) // self.stages
        first = self.first[stage % self.stages * cells :][: cells + 1]
        own = slice(first[0], first[-1])
        return Model(
            1, first - first[0], self.probability[own], self.next_state[own], self.reward[:, own]
        )

    def expected(self, values: Floats) -> Floats:
        """Average `[outcome]` values into `[cell]`; NaN where a cell is not offered."""
        offered = self.offered
        means = np.full(len(offered), np.nan)
        means[offered] = np.add.reduceat(self.probability * values, self.first[:-1][offered])
        return means


@dataclass(frozen=True)
class Code:
    """A user's function or class, with all that another process needs to call it."""

    target: str
    """`file.py:name`, or `module:name`, which must be importable there."""
    settings: dict[str, Any]
    """Its keyword arguments, as JSON values."""
    source: str | None = None
    """The text of `file.py`."""
    pickled: bytes | None = None
    """What was given in Python. It goes from a supervisor to its own child, and into no file."""

    @property
    def name(self) -> str:
        """For messages."""
        return PurePath(self.target).name.removeprefix("python:")


@dataclass(frozen=True)
class Source:
    """Code that gives rewards when no model is known. It runs in the environment's process."""

    target: str
    """Names the `world` that calls the code. Tickets of release 0.1.0 have a module before it."""
    settings: dict[str, Any]
    """What that class needs, as JSON values."""
    code: Code
    stationary: bool = True
    """The code behaves alike at every stage."""

    @property
    def world(self) -> str:
        """`Live`, `Stepped` or `Logged`: a class in `unspoken_environment.worlds`."""
        return self.target.rpartition(":")[2]


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Rewards here are always to be maximised, and in the user's units."""

    levels: tuple[Level, ...]
    """The leader's first."""
    models: tuple[Model, ...] = ()
    """One over all levels; in a star, one for each follower, over its level and the leader's."""
    source: Source | None = None
    """Takes the place of the models where none is known."""
    star: bool = False

    horizon: int = 1
    start: Floats = field(default_factory=lambda: np.ones(1))
    """`[state]`: the probability that an episode starts there."""
    state_labels: tuple[str, ...] | None = None
    end_state: int | None = None
    """Where an episode that has ended early waits for the horizon, at a reward of zero."""
    moves: tuple[str, ...] | None = None
    """`[joint action]`: its name, where the levels are factors of one action."""

    range: tuple[float, float] = (0.0, 1.0)
    noise: Noise = "bernoulli"
    """What is added to an outcome's reward. "bounded" adds nothing, like "none", but tells the
    agents that rewards vary within a cell, as measurements do."""
    sigma: float = 0.0
    independent: bool = False
    """Each agent gets a draw of its own."""
    minimise: bool = False
    """The user gave costs. Rewards and range here are their negatives; results turn them back."""
    notes: tuple[str, ...] = ()
    """What the user should know of how their data was read, such as rows left out."""

    @property
    def states(self) -> int:
        return len(self.start)

    @property
    def sizes(self) -> tuple[int, ...]:
        """How many actions each level has."""
        return tuple(len(level.labels) for level in self.levels)

    @property
    def seats(self) -> tuple[str, ...]:
        """The name of each level's seat."""
        if len(self.levels) == 2:
            return ("leader", "follower")
        return ("leader", *(f"follower-{level}" for level in range(1, len(self.levels))))

    @property
    def is_bandit(self) -> bool:
        return self.states == 1 and self.horizon == 1

    @property
    def stationary(self) -> bool:
        if self.source:
            return self.source.stationary
        return all(model.stages == 1 for model in self.models)

    @property
    def general_sum(self) -> bool:
        return any(len(model.reward) > 1 for model in self.models)

    @property
    def branches(self) -> tuple[tuple[int, ...], ...]:
        """The levels whose joint action earns a reward: one group for each model."""
        if self.star:
            return tuple((0, level) for level in range(1, len(self.levels)))
        return (tuple(range(len(self.levels))),)

    def joint_actions(self, branch: tuple[int, ...]) -> int:
        return math.prod(self.sizes[level] for level in branch)
