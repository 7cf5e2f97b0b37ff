"""Posterior sampling (Osband, Russo and Van Roy, 2013): plan on an MDP drawn anew each episode.

A cell's transitions are Dirichlet in its counts and one pseudo-visit, to a state drawn
uniformly, which keeps the draw sparse. Its mean score is Beta(1 + sum, 1 + n - sum), or under
Gaussian noise normal, from the prior N(1/2, 1/4). One model serves all stages if they are alike.
"""

import math
from functools import partial

import numpy as np

from unspoken_learning.mdp import shares_model
from unspoken_learning.mdp.greedy import Greedy, stages_left
from unspoken_learning.mdp.model import SCORES, VISITS, EmpiricalModel, unpack
from unspoken_learning.shared_seed import SharedSeed
from unspoken_protocol.contract import CompiledBriefing
from unspoken_runtime.kernels import seldom


class Psrl(Greedy):
    """A table of over `budget` values is drawn only every `values / budget` episodes.

    One layer of the drawn MDP has `scores`, `pseudo_states` and `pseudo_chances` for each of its
    cells, and `chances` for each entry of the model's pool. A cell's chances sum to one.
    """

    temporary = ("scores", "pseudo_chances", "pseudo_states", "chances")

    def __init__(self, briefing: CompiledBriefing, *, budget: float) -> None:
        super().__init__(briefing, stages_left(briefing))
        self._shared = shares_model(briefing)
        self.model = EmpiricalModel(briefing, shared=self._shared)
        self.episodes = 0
        cells = self.q[0].size
        self.scores, self.pseudo_chances = np.zeros(cells), np.zeros(cells)
        self.pseudo_states, self.chances = (
            np.zeros(cells, np.int64),
            np.zeros(self.model.pool.shape),
        )
        self._period = math.ceil(self.q.size / budget)
        self._sigma = briefing.sigma / briefing.span if briefing.noise == "gaussian" else -1.0

    def update(self, stage: int) -> None:
        self.model.record(self.steps, stage)
        if stage == len(self.q) - 1:
            for _ in range(self.steps.count):
                self.episodes += 1
                if self.episodes % self._period == 0:
                    self.plan()

    @seldom
    def plan(self) -> None:
        horizon, states, prefixes, actions = self.q.shape
        for stage in range(horizon - 1, -1, -1):
            layer = self.model.cell(stage, 0, 0, 0)
            if stage == horizon - 1 or not self._shared:
                for offset in range(len(self.scores)):
                    self.draw_cell(layer, offset)
            for state in range(states):
                q = self.q[stage, state]
                for prefix in range(prefixes):
                    for action in range(actions):
                        if q[prefix, action] > -math.inf:
                            offset = (state * prefixes + prefix) * actions + action
                            q[prefix, action] = self.drawn_value(stage, layer, offset)
                self.v[stage, state] = self.best_value(stage, state)

    def draw_cell(self, layer: int, offset: int) -> None:
        self.scores[offset] = self.draw_score(layer + offset)
        self.pseudo_states[offset] = self.rng.integers(self.q.shape[1])
        first, end = self.model.block_of(layer + offset)
        pool, chances = self.model.pool[first:end], self.chances[first:end]
        total = pseudo_weight = self.rng.gamma(1.0)
        for entry in range(len(pool)):
            _, visits = unpack(pool[entry])
            chances[entry] = self.rng.gamma(float(visits)) if visits else 0.0
            total += chances[entry]
        for entry in range(len(pool)):
            chances[entry] /= total
        self.pseudo_chances[offset] = pseudo_weight / total

    def draw_score(self, cell: int) -> float:
        """Draw a mean score. `_sigma` is negative unless the noise is Gaussian."""
        visits, total = self.model.sums[cell, VISITS], self.model.sums[cell, SCORES]
        if self._sigma >= 0:
            prior = max(4 * self._sigma**2, 1e-12)  # The prior's worth in visits.
            spread = math.sqrt(prior / 4 / (visits + prior))
            return self.rng.normal((total + prior / 2) / (visits + prior), spread)
        total = min(max(total, 0.0), visits)  # A share of an episode's total may leave the range.
        return self.rng.beta(1 + total, 1 + visits - total)

    def drawn_value(self, stage: int, layer: int, offset: int) -> float:
        """Return a cell's Q in the drawn MDP, given the next stage's V."""
        next_v = self.v[stage + 1]
        value = self.scores[offset]
        value += self.pseudo_chances[offset] * next_v[self.pseudo_states[offset]]
        first, end = self.model.block_of(layer + offset)
        for entry in range(first, end):
            successor, _ = unpack(self.model.pool[np.uint64(entry)])
            value += self.chances[np.uint64(entry)] * next_v[successor]
        return float(value)


class SharedPsrl(SharedSeed):
    def __init__(
        self, briefing: CompiledBriefing, *, budget: float, offered: list[int] | None = None
    ) -> None:
        super().__init__(briefing, partial(Psrl, budget=budget), offered)
