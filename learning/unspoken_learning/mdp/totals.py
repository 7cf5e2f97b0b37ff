"""Splits an episode's total among its steps, for a seat that is told nothing else.

Each step is credited with its cell's mean credit so far, plus the residual: the total less the
sum of those means. That is online least squares for the mean scores. While the cells are so new
that their means would together move by more than the residual, the correction is scaled down.
"""

from collections.abc import Iterator

import numpy as np

from unspoken_learning.mdp.steps import Steps
from unspoken_protocol.contract import Briefing, View
from unspoken_runtime.arrays import Ints
from unspoken_runtime.stateful import Stateful


class Totals(Stateful):
    """`visits` and `credits` are `[replica, stage, state, prefix, action]`.

    `paths[field, episode, stage, replica]` is a ring buffer of the states, prefixes and actions
    that await their total.
    """

    def __init__(self, briefing: Briefing, shape: tuple[int, ...]) -> None:
        self._slots, horizon = briefing.max_delay + 1, briefing.horizon
        self.paths = np.zeros((3, self._slots, horizon, briefing.replicas), np.int64)
        self.visits, self.credits = np.zeros(shape), np.zeros(shape)
        self._stages = np.arange(horizon)[:, None]
        # A total's score counts the range's lower end once, and a sum of scores once a stage.
        self._offset = (horizon - 1) * briefing.range[0] / briefing.span

    def record(self, view: View, prefixes: Ints, actions: Ints) -> None:
        self.paths[:, view.episode % self._slots, view.stage] = view.state, prefixes, actions

    def split(self, steps: Steps, episodes: Ints) -> Iterator[Steps]:
        """Yield every stage, first to last, of the episodes whose totals have come."""
        slots, replicas = episodes % self._slots, steps.replica
        self.paths[2, slots, steps.stage, replicas] = steps.action  # It may have been a fallback.
        if steps.stage < len(self._stages) - 1:
            return
        paths = np.ascontiguousarray(self.paths[:, slots, self._stages, replicas])
        cells = (replicas, self._stages, *paths)
        visits = self.visits[cells]
        means = np.where(visits > 0, self.credits[cells] / np.maximum(visits, 1), 0.5)
        # Python's sum adds the stages in one order, however many replicas there are.
        residual = steps.score - self._offset - sum(means)
        credits = means + residual / np.maximum(sum(1 / (visits + 1)), 1)
        np.add.at(self.visits, cells, 1)
        np.add.at(self.credits, cells, credits)
        next_states = (*paths[0, 1:], steps.next_state)
        for stage, columns in enumerate(zip(*paths, credits, next_states, strict=True)):
            yield Steps(stage, replicas, *columns)
