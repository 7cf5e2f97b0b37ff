"""All that the environment knows of how a run went. It stands without the problem's files."""

import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from unspoken_environment.problem import Level
from unspoken_runtime.arrays import Flags, Floats, Ints, Streams
from unspoken_runtime.errors import InputError
from unspoken_runtime.files import read_arrays, write_arrays

LATENCY_BINS = np.geomspace(1e-7, 1e4, 1101)
"""The edges of `Outcome.latency`, in seconds. Each bin is 2.3% wider than the last."""


@dataclass(frozen=True, kw_only=True)
class Facts:
    """The part of an outcome that is not arrays."""

    levels: tuple[Level, ...]
    seats: tuple[str, ...]
    """The name of each level's seat, as in the series `leader_part`."""
    branches: tuple[tuple[int, ...], ...]
    """The levels of each branch. A *choice* numbers the branches' joint actions, end to end."""
    state_labels: tuple[str, ...]
    end_state: int | None = None
    moves: tuple[str, ...] | None = None
    """These two are as in `Problem`."""
    horizon: int
    minimise: bool
    """`optimal_value`, `means` and the series `reward` are costs. Regret is the excess cost."""
    optimal_value: float | None
    """Per episode. None if no model is known."""
    series: tuple[str, ...]
    """`reward`; with a model also `regret`, each seat's part, and perhaps `follower_regret`."""

    episodes: int
    """How many are complete."""
    seconds: float
    """Spent stepping."""
    resumed_from: int | None
    incidents: dict[str, dict[str, int]]
    """By kind, such as `retransmissions`, and then by role. What never happened is left out."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Values are in the user's units. An array that does not apply is None."""

    facts: Facts
    totals: Floats
    """`[series, replica]`"""
    digests: Streams
    """`[replica]`"""
    points: Ints
    """`[point]`: the episodes at which the curves were taken."""
    mean: Floats
    """`[series, point]`: the running total, averaged over replicas."""
    variance: Floats
    """`[series, point]`: its mean squared deviation over replicas."""
    window_ends: Ints
    """`[window]`: the episode at which each window ends. They grow geometrically."""
    plays: Ints
    """`[window, state, choice]`, over all replicas."""
    late_plays: Ints
    """`[stage, state, choice]`, over all replicas, in the last tenth of the episodes."""
    latency: Ints
    """`[bin]`: how many steps took a time within each of `LATENCY_BINS`."""

    means: Floats | None = None
    """`[state, choice]`: true mean rewards, averaged over stages; NaN where not offered."""
    best: Ints | None = None
    """`[stage, state, level]`: an optimal action for each level."""
    optimal: Flags | None = None
    """`[stage, state, choice]`: whether it costs no regret."""
    optimal_outcomes: Ints | None = None
    """`[optimal choice]`, in a bandit: how many outcomes the model lists for each, in order.

    Those of a problem of measurements are its rows. Results of unspoken 0.1.0 lack this array.
    """
    final_actions: Ints | None = None
    """`[replica, level]`, in a bandit: the joint action played most in the last tenth."""
    ended_on_best: Flags | None = None
    """`[replica]`, in a bandit: whether that joint action is optimal."""

    def write(self, path: Path) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays["facts"] = np.array(msgspec.json.encode(self.facts))
        write_arrays(path, {name: array for name, array in arrays.items() if array is not None})

    @classmethod
    def read(cls, path: Path) -> Outcome:
        arrays = read_arrays(path)
        try:
            return cls(facts=msgspec.json.decode(arrays.pop("facts").item(), type=Facts), **arrays)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} does not hold a run's results ({error})") from error


def by_branch(facts: Facts, choices: NDArray[Any]) -> list[NDArray[Any]]:
    """Split `[..., choice]` into `[..., leader's action, joint action below]` for each branch."""
    sizes = [len(level.labels) for level in facts.levels]
    ends = np.cumsum([math.prod(sizes[level] for level in branch) for branch in facts.branches])
    shape = (*choices.shape[:-1], sizes[0], -1)
    return [part.reshape(shape) for part in np.split(choices, ends[:-1], axis=-1)]
