"""Lay rewards and transitions out as a `Model`'s lists of outcomes."""

from collections.abc import Iterable

import numpy as np

from unspoken_environment.problem import Level, Model
from unspoken_protocol.arrays import Floats, Ints


def numbered(name: str, count: int) -> tuple[str, ...]:
    """Labels for things that have none. They count from zero, as actions and states do."""
    return tuple(f"{name}{number}" for number in range(count))


def plain_levels(sizes: Iterable[int], *, star: bool = False) -> tuple[Level, ...]:
    """Levels named after their seats, with the actions a0, a1, ... then b0, b1, ... and so on."""
    leader, *followers = sizes
    levels = [Level("leader", numbered("a", leader))]
    for number, size in enumerate(followers, 1):
        name = "follower" if len(followers) == 1 else f"follower-{number}"
        levels.append(Level(name, numbered("b" if star else chr(ord("a") + number), size)))
    return tuple(levels)


def offsets(counts: Ints) -> Ints:
    """Turn `[cell]` counts of outcomes into `Model.first`."""
    first = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=first[1:])
    return first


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
