"""An episodic MDP given as arrays in an .npz file."""

import math
from functools import partial
from pathlib import Path

import numpy as np

from unspoken.problems import limits
from unspoken.problems.files.archive import Archive
from unspoken.problems.kind import TWO_AGENTS_ONLY, Horizon, Kind
from unspoken.problems.levels import LevelKeys, distinct, plain_levels
from unspoken.problems.models import Transitions, mdp_model, starting_in
from unspoken_environment.problem import Problem
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.errors import InputError

TOLERANCE = 1e-5
"""How far from one probabilities may sum, as they do in single precision. They are rescaled."""


class MdpKind(Kind, LevelKeys):
    """An .npz file of transitions[S,A,B,S] and rewards[S,A,B]; either may lead with the stage."""

    unsupported = TWO_AGENTS_ONLY | {
        "follower_means": "a general-sum MDP has the array follower_rewards in its file"
    }

    file: Path
    horizon: Horizon
    state_labels: tuple[str | int, ...] | None = None

    def build(self) -> Problem:
        objectives = ["rewards", "follower_rewards"]
        with Archive(self.file, ["transitions", "rewards"], ["start", objectives[1]]) as archive:
            states, rows, columns = sizes = self._sizes(archive)
            rewards = [self._means(archive, name, sizes) for name in objectives if name in archive]
            start = _start(archive, states)
            model = mdp_model(_transitions(archive, sizes), *rewards, place=self.file.name)
        labels = self.state_labels
        return self.finish(
            Problem(
                levels=self.relabel(plain_levels((rows, columns), self.file.name)),
                models=(model,),
                horizon=self.horizon,
                start=start,
                state_labels=(
                    None if labels is None else distinct("environment.state_labels", labels, states)
                ),
            )
        )

    def _sizes(self, archive: Archive) -> tuple[int, ...]:
        """Return the numbers of states, of the leader's actions and of the follower's."""
        shape, place = archive.shape("transitions"), archive.place("transitions")
        if len(shape) not in (4, 5) or shape[-4] != shape[-1]:
            raise InputError(
                f"{place}: must have the shape [S, A, B, S] or [horizon, S, A, B, S], not {shape}; "
                "an MDP has one leader and one follower"
            )
        self._require_stages(place, shape[:-4])
        limits.require(place, shape[-1], "states", limits.STATES)
        limits.require(place, math.prod(shape[:-1]), "cells", limits.CELLS)
        return shape[-4:-1]

    def _means(self, archive: Archive, name: str, sizes: tuple[int, ...]) -> Floats:
        """Return `[stage, cell of that stage]`."""
        shape, place = archive.shape(name), archive.place(name)
        if len(shape) > 4 or shape[-3:] != sizes:
            raise InputError(
                f"{place}: to match the transitions, must have the shape {sizes} or "
                f"{(self.horizon, *sizes)}, not {shape}"
            )
        self._require_stages(place, shape[:-3])
        means = archive.dense(name)
        self.require_in_range(means, partial(archive.place, name))
        return means.reshape(-1, math.prod(sizes))

    def _require_stages(self, place: str, leading: tuple[int, ...]) -> None:
        if leading not in ((), (1,), (self.horizon,)):
            raise InputError(
                f"{place}: its first axis, the stage, has length {leading[0]}, "
                f"but environment.horizon is {self.horizon}"
            )


def _transitions(archive: Archive, sizes: tuple[int, ...]) -> Transitions:
    counts, next_state, probability = _distributions(archive, "transitions")
    return Transitions(counts.reshape(-1, math.prod(sizes)), next_state, probability)


def _start(archive: Archive, states: int) -> Floats:
    if "start" not in archive:
        return starting_in(0, states)
    if archive.shape("start") != (states,):
        raise InputError(
            f"{archive.place('start')}: must have a probability for each of the {states} states, "
            f"but has the shape {archive.shape('start')}"
        )
    start = np.zeros(states)
    _, state, start[state] = _distributions(archive, "start")
    return start


def _distributions(archive: Archive, name: str) -> tuple[Ints, Ints, Floats]:
    """Read distributions over the last axis: how many states each reaches, which, how likely."""
    shape = archive.shape(name)
    index, probability = archive.sparse(name)

    def place(flat: int, axes: tuple[int, ...]) -> str:
        return archive.place(name, [int(i) for i in np.unravel_index(flat, axes)] if axes else ())

    if probability.min(initial=0) < 0:
        worst = probability.argmin()
        raise InputError(
            f"{place(index[worst], shape)}: a probability cannot be {probability[worst]:.15g}"
        )
    cells = math.prod(shape[:-1])
    counts = np.diff(np.searchsorted(index, np.arange(cells + 1) * shape[-1]))
    totals = np.bincount(index // shape[-1], probability, cells)
    for cell in np.flatnonzero(np.abs(totals - 1) > TOLERANCE)[:1].tolist():
        raise InputError(
            f"{place(cell, shape[:-1])}: the probabilities sum to {totals[cell]:.10g}, not to 1"
        )
    probability /= np.repeat(totals, counts)
    index %= shape[-1]
    return counts, index, probability
