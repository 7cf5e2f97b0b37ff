"""Posterior sampling (Osband, Russo and Van Roy, 2013): plan on an MDP drawn anew each episode.

A cell's transitions are Dirichlet in its counts and one pseudo-visit, to a state drawn
uniformly, which keeps the draw sparse. Its mean score is Beta(1 + sum, 1 + n - sum), or under
Gaussian noise normal, from the prior N(1/2, 1/4). One model serves all stages if they are alike.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from unspoken_learning.mdp import shares_model
from unspoken_learning.mdp.greedy import Greedy, best_value, stages_left
from unspoken_learning.mdp.model import SCORES, VISITS, Counts, EmpiricalModel, block_of, unpack
from unspoken_learning.mdp.steps import Steps
from unspoken_learning.shared_seed import SharedSeed
from unspoken_protocol.contract import Briefing
from unspoken_protocol.draws import gamma, integer, normal
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.kernels import inlined, kernel


class Draw(NamedTuple):
    """Scratch space for one layer of one replica's drawn MDP. A cell's chances sum to one."""

    scores: Floats
    """`[cell]`"""
    pseudo_states: Ints
    """`[cell]`: the next state of the pseudo-visit."""
    pseudo_chances: Floats
    """`[cell]`"""
    chances: Floats
    """`[entry]`, as in the model's pool."""


class Psrl(Greedy):
    """A table of over `budget` values is drawn only every `values / budget` episodes."""

    def __init__(self, briefing: Briefing, *, budget: float) -> None:
        super().__init__(briefing, stages_left(briefing))
        self.model = EmpiricalModel(briefing, shared=shares_model(briefing))
        self.episodes = np.zeros(briefing.replicas, np.int64)
        self._period = math.ceil(self._q[0].size / budget)
        self._sigma = briefing.sigma / briefing.span if briefing.noise == "gaussian" else -1.0
        cells = self._q[0, 0].size
        self._cells = (np.empty(cells), np.empty(cells, np.int64), np.empty(cells))

    def update(self, steps: Steps) -> None:
        self.model.record(steps)
        if steps.stage == self._briefing.horizon - 1:
            draw = Draw(*self._cells, np.empty(self.model.pool.shape[1]))
            _plan(
                self.model.counts, draw, self._q, self.v, self.streams, self.episodes,
                self._period, self._sigma, self._seen, steps.replica,
            )  # fmt: skip


class SharedPsrl(SharedSeed):
    def __init__(
        self, briefing: Briefing, *, budget: float, offered: list[int] | None = None
    ) -> None:
        super().__init__(briefing, partial(Psrl, budget=budget), offered)


@inlined
def _draw_score(streams: Streams, replica: int, sums: Floats, sigma: float) -> float:
    """Draw a mean score. `sigma` is negative unless the noise is Gaussian."""
    visits: float = sums[VISITS]
    total: float = sums[SCORES]
    if sigma >= 0:
        prior = max(4 * sigma**2, 1e-12)  # The prior's worth in visits.
        spread = math.sqrt(prior / 4 / (visits + prior))
        return (total + prior / 2) / (visits + prior) + spread * normal(streams, replica)
    total = min(max(total, 0.0), visits)  # A share of an episode's total may leave the range.
    wins = gamma(streams, replica, 1 + total)
    return wins / (wins + gamma(streams, replica, 1 + visits - total))


@kernel
def _draw_layer(
    counts: Counts,
    draw: Draw,
    streams: Streams,
    sigma: float,
    states: int,
    replica: int,
    stage: int,
) -> None:
    for offset in range(len(draw.scores)):
        cell = stage * counts.stride + offset
        draw.scores[offset] = _draw_score(streams, replica, counts.sums[replica, cell], sigma)
        draw.pseudo_states[offset] = integer(streams, replica, states)
        first, end = block_of(counts, replica, cell)
        total = pseudo_weight = gamma(streams, replica, 1.0)
        for entry in range(first, end):
            _, visits = unpack(counts.pool[replica, entry])
            draw.chances[entry] = gamma(streams, replica, float(visits)) if visits else 0.0
            total += draw.chances[entry]
        for entry in range(first, end):
            draw.chances[entry] /= total
        draw.pseudo_chances[offset] = pseudo_weight / total


@inlined
def _value(
    counts: Counts, draw: Draw, next_v: Floats, replica: int, stage: int, offset: int
) -> float:
    """Return a cell's Q in the drawn MDP, given the next stage's V."""
    value: float = (
        draw.scores[offset] + draw.pseudo_chances[offset] * next_v[draw.pseudo_states[offset]]
    )
    first, end = block_of(counts, replica, stage * counts.stride + offset)
    for entry in range(first, end):
        successor, _ = unpack(counts.pool[replica, entry])
        value += draw.chances[entry] * next_v[successor]
    return value


@kernel
def _plan(
    counts: Counts,
    draw: Draw,
    q: Floats,
    v: Floats,
    streams: Streams,
    episodes: Ints,
    period: int,
    sigma: float,
    seen: int,
    replicas: Ints,
) -> None:
    _, horizon, states, prefixes, actions = q.shape
    for replica in replicas:
        episodes[replica] += 1
        if episodes[replica] % period:
            continue
        for stage in range(horizon - 1, -1, -1):
            if stage == horizon - 1 or counts.stride:
                _draw_layer(counts, draw, streams, sigma, states, replica, stage)
            next_v = v[replica, stage + 1]
            for state in range(states):
                values = q[replica, stage, state]
                for prefix in range(prefixes):
                    for action in range(actions):
                        if values[prefix, action] == -math.inf:
                            continue
                        offset = (state * prefixes + prefix) * actions + action
                        values[prefix, action] = _value(
                            counts, draw, next_v, replica, stage, offset
                        )
                v[replica, stage, state] = best_value(values, seen)
