"""Lay rewards and transitions out as a `Model`'s lists of outcomes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from unspoken.problems import limits
from unspoken_environment.problem import Model
from unspoken_runtime.arrays import Floats, Ints


@dataclass(frozen=True)
class Transitions:
    """The next states that can follow each cell, cell by cell."""

    counts: Ints
    """`[stage, cell of that stage]`, with one stage if they are known to be alike."""
    next_state: Ints
    """`[outcome]`"""
    probability: Floats
    """`[outcome]`"""

    @classmethod
    def from_lists(cls, next_state: Ints, probability: Floats) -> Transitions:
        """Take `[stage, cell, successor]` arrays, adding up repeats and dropping zeros."""
        stages, cells, _ = next_state.shape
        states = int(next_state.max()) + 1
        possible = probability > 0
        cell = np.arange(stages * cells).reshape(stages, cells, 1)
        index, outcome = np.unique((cell * states + next_state)[possible], return_inverse=True)
        counts = np.bincount(index // states, minlength=stages * cells).reshape(stages, cells)
        merged = np.bincount(outcome, probability[possible]).astype(np.float64, copy=False)
        return cls(counts, index % states, merged)

    def shortened(self) -> Transitions:
        """Keep only the first stage, if all are alike."""
        stages, size = len(self.counts), int(self.counts[0].sum())
        lists = (self.next_state, self.probability)
        if stages > 1 and _alike(self.counts) and all(_alike(x.reshape(stages, -1)) for x in lists):
            return Transitions(
                self.counts[:1], self.next_state[:size].copy(), self.probability[:size].copy()
            )
        return self


def mdp_model(transitions: Transitions, *rewards: Floats, place: str) -> Model:
    """Join transitions to each objective's `[stage, cell]` means. Any may have one stage."""
    transitions = transitions.shortened()
    rewards = tuple(table[:1] if _alike(table) else table for table in rewards)
    stages = max(len(transitions.counts), *map(len, rewards))
    copies = stages // len(transitions.counts)
    limits.require(place, copies * len(transitions.probability), "outcomes", limits.OUTCOMES)
    counts = np.tile(transitions.counts, (copies, 1))
    means = np.stack([np.broadcast_to(table, counts.shape).ravel() for table in rewards])
    lists = transitions.probability, transitions.next_state
    return Model(
        stages=stages,
        first=offsets(counts.ravel()),
        probability=lists[0] if copies == 1 else np.tile(lists[0], copies),
        next_state=lists[1] if copies == 1 else np.tile(lists[1], copies),
        reward=np.repeat(means, counts.ravel(), axis=1),
    )


def categorical_model(probability: Floats, reward: Floats, next_state: Ints | int = 0) -> Model:
    """Take `[cell, outcome]` probabilities, and what broadcasts against them. Zeros are dropped."""
    possible = probability > 0
    return Model(
        stages=1,
        first=offsets(possible.sum(axis=1)),
        probability=probability[possible],
        next_state=np.broadcast_to(next_state, possible.shape)[possible],
        reward=np.broadcast_to(reward, possible.shape)[possible][np.newaxis],
    )


def bandit_model(counts: Ints, reward: Floats) -> Model:
    """Give each cell `counts[cell]` equally likely outcomes of `reward[objective, outcome]`."""
    return Model(
        stages=1,
        first=offsets(counts),
        probability=1 / np.repeat(counts, counts),
        next_state=np.zeros(reward.shape[1], np.int64),
        reward=np.ascontiguousarray(reward),
    )


def table_model(*means: Floats) -> Model:
    """One outcome in each cell, from a table for each objective. NaN is never offered."""
    offered = ~np.isnan(means[0]).ravel()
    reward = np.stack([table.ravel()[offered] for table in means])
    return bandit_model(offered.astype(np.int64), reward)


def offsets(counts: Ints) -> Ints:
    """Turn `[cell]` counts of outcomes into `Model.first`."""
    first = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=first[1:])
    return first


def starting_in(state: int, states: int) -> Floats:
    """`Problem.start` for episodes that all begin in one state."""
    return np.eye(1, states, state).ravel()


def _alike(stages: NDArray[Any]) -> bool:
    return bool((stages[1:] == stages[0]).all())
