"""Generated MDPs for `mdps.py`. The default was chosen on kinds like those in `TUNING`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unspoken_runtime.arrays import Floats


@dataclass(frozen=True)
class Mdp:
    """Episodes start in state 0. Either array may lead with a stage axis."""

    transitions: Floats
    """`[state, a, b, next state]`"""
    rewards: Floats
    """`[state, a, b]`"""
    horizon: int
    sigma: float = 0.0
    """Of Gaussian noise. Without it, rewards are Bernoulli."""

    @property
    def environment(self) -> dict[str, Any]:
        """The `[environment]` of a scenario."""
        noise = {"noise": "gaussian", "sigma": self.sigma} if self.sigma else {}
        arrays = {"transitions": self.transitions, "rewards": self.rewards}
        return {"kind": "mdp", "horizon": self.horizon, **arrays, **noise}


def dense(seed: int, shape: tuple[int, ...], horizon: int, scale: float = 1.0) -> Mdp:
    """Dirichlet(0.3) transitions and uniform rewards. `shape` ends with states, A and B."""
    rng = np.random.default_rng(seed)
    transitions = rng.dirichlet(np.full(shape[-3], 0.3), shape)
    return Mdp(transitions, scale * rng.random(shape), horizon)


def sparse(seed: int, shape: tuple[int, ...], horizon: int, paying: float = 1.0) -> Mdp:
    """Two next states for each pair of actions, and a reward for the share `paying` of them."""
    rng = np.random.default_rng(seed)
    one, other = np.eye(shape[-3])[rng.integers(shape[-3], size=(2, *shape))]
    chance = rng.random((*shape, 1))
    rewards = rng.random(shape) * (rng.random(shape) < paying)
    return Mdp(chance * one + (1 - chance) * other, rewards, horizon)


def needles(seed: int, shape: tuple[int, int, int], horizon: int) -> Mdp:
    """In each state, the best pair hides in the row that is worst on average."""
    rng = np.random.default_rng(seed)
    rewards = rng.uniform(0.5, 0.6, shape)
    for table in rewards:
        row = rng.integers(shape[1])
        table[row] = 0.1
        table[row, rng.integers(shape[2])] = 0.8
    return replace(dense(seed, shape, horizon), rewards=rewards)


def river(shape: tuple[int, int, int], horizon: int, gain: float = 0.35, bank: float = 0.01) -> Mdp:
    """One pair of actions swims upstream, to the prize. The others drift back to a small reward."""
    states = shape[0]
    transitions, rewards = np.zeros((*shape, states)), np.zeros(shape)
    for state in range(states):
        back, on = max(state - 1, 0), min(state + 1, states - 1)
        transitions[state, :, :, back] = 1
        swim = np.bincount([back, state, on], [0.05, 0.95 - gain, gain], states)
        transitions[state, -1, -1] = swim
    rewards[0, 0], rewards[-1, -1, -1] = bank, 1
    return Mdp(transitions, rewards, horizon)


def lock(seed: int, shape: tuple[int, int, int], opens: float = 1.0, prize: float = 1.0) -> Mdp:
    """One pair in each state leads on, with chance `opens`. Other rows pay a little, and end it."""
    rng = np.random.default_rng(seed)
    depth, rows, columns = shape
    transitions = np.zeros((depth + 1, rows, columns, depth + 1))
    transitions[..., depth] = 1
    rewards = np.zeros(transitions.shape[:-1])
    for state in range(depth):
        a, b = rng.integers(rows), rng.integers(columns)
        rewards[state, np.arange(rows) != a] = 0.1
        transitions[state, a, b, depth] -= opens
        transitions[state, a, b, state + 1] += opens
    rewards[depth - 1, a, b] = prize
    return Mdp(transitions, rewards, depth)


def shuffled(seed: int, mdp: Mdp) -> Mdp:
    """Make an MDP vary by stage, by renaming both agents' actions at each."""
    rng = np.random.default_rng(seed)
    _, rows, columns = mdp.rewards.shape
    names = [np.ix_(rng.permutation(rows), rng.permutation(columns)) for _ in range(mdp.horizon)]
    return replace(
        mdp,
        transitions=np.stack([mdp.transitions[:, a, b] for a, b in names]),
        rewards=np.stack([mdp.rewards[:, a, b] for a, b in names]),
    )


def near_one(mdp: Mdp) -> Mdp:
    """Turn small rewards into small losses."""
    return replace(mdp, rewards=1 - mdp.rewards)


def grid(seed: int, side: int, horizon: int, slip: float = 0.2) -> Mdp:
    """Walk round pits to the far corner, which pays once. The leader picks the axis."""
    end = side * side
    pits = np.random.default_rng(seed).choice(np.arange(2, end - 1), side - 1, replace=False)
    moves = np.zeros((end + 1, 2, 2, end + 1))
    for state, axis, way in np.ndindex(end, 2, 2):
        place = list(divmod(state, side))
        place[axis] = min(max(place[axis] + 2 * way - 1, 0), side - 1)
        moves[state, axis, way, place[0] * side + place[1]] = 1
    moves[[*pits, end - 1, end]] = np.eye(end + 1)[end]
    rewards = np.zeros(moves.shape[:-1])
    rewards[end - 1] = 1
    return Mdp((1 - slip) * moves + slip * moves.mean(axis=(1, 2), keepdims=True), rewards, horizon)


def harvest(horizon: int) -> Mdp:
    """Under the best row, the follower should sow at first and reap at the end.

    So what that row does depends on the stage, although the MDP itself is the same at each.
    """
    transitions, rewards = np.zeros((2, 2, 2, 2)), np.zeros((2, 2, 2))
    transitions[0, :, :, 0] = transitions[1, :, :, 1] = 1
    transitions[0, 1, 0] = 0.7, 0.3
    rewards[0, 0], rewards[0, 1, 1], rewards[1] = 0.2, 0.35, 0.95
    return Mdp(transitions, rewards, horizon)


TUNING: dict[str, Callable[[], Mdp]] = {
    "dense": lambda: dense(1, (8, 3, 3), 6),
    "dense, by stage": lambda: dense(2, (4, 6, 3, 3), 4),
    "sparse": lambda: sparse(3, (20, 2, 3), 8),
    "sparse, few rewards": lambda: sparse(4, (15, 3, 2), 10, paying=0.1),
    "tall": lambda: dense(5, (5, 8, 2), 4),
    "wide": lambda: dense(6, (5, 2, 8), 4),
    "small rewards": lambda: dense(7, (6, 3, 3), 5, scale=0.1),
    "Gaussian": lambda: replace(dense(8, (6, 3, 3), 4), sigma=0.5),
    "needles": lambda: needles(9, (4, 3, 5), 4),
    "river": lambda: river((5, 2, 3), 10),
    "river, by stage": lambda: shuffled(10, river((4, 2, 2), 8, gain=0.5, bank=0.05)),
    "lock": lambda: lock(11, (4, 4, 4)),
    "lock, deep": lambda: lock(12, (8, 2, 2)),
    "lock, slipping": lambda: lock(13, (3, 3, 3), opens=0.7, prize=0.8),
    "harvest": lambda: harvest(6),
    "river, rich bank": lambda: river((4, 2, 2), 14, gain=0.4, bank=0.3),
    "rewards near 1": lambda: near_one(dense(14, (6, 3, 3), 5, scale=0.1)),
    "long": lambda: dense(15, (3, 2, 3), 16),
    "grid": lambda: grid(16, 4, 12),
}
HELD_OUT: dict[str, Callable[[], Mdp]] = {
    "dense, 25 states": lambda: dense(21, (25, 4, 4), 6),
    "dense, by stage, 8 stages": lambda: dense(22, (8, 10, 2, 2), 8),
    "sparse, by stage": lambda: sparse(23, (6, 12, 3, 3), 6),
    "sparse, 60 states, few rewards": lambda: sparse(24, (60, 2, 2), 12, paying=0.05),
    "tall, 16x2": lambda: dense(25, (4, 16, 2), 3),
    "wide, 2x16": lambda: dense(26, (4, 2, 16), 3),
    "rewards under 0.03": lambda: dense(27, (5, 2, 4), 6, scale=0.03),
    "rewards over 0.97": lambda: near_one(dense(34, (5, 4, 2), 4, scale=0.03)),
    "long, 30 stages": lambda: sparse(35, (5, 2, 2), 30),
    "Gaussian, sigma 0.1": lambda: replace(sparse(28, (10, 3, 3), 5), sigma=0.1),
    "Gaussian, sigma 1": lambda: replace(dense(29, (5, 3, 3), 5), sigma=1.0),
    "needles, 5x8": lambda: needles(30, (3, 5, 8), 3),
    "river, 10 states": lambda: river((10, 2, 2), 25),
    "river, 3x3, Gaussian": lambda: replace(river((5, 3, 3), 12, gain=0.4), sigma=0.3),
    "lock, 10 deep": lambda: lock(31, (10, 3, 2)),
    "lock, slipping, by stage": lambda: shuffled(32, lock(33, (4, 2, 4), opens=0.8, prize=0.7)),
}
