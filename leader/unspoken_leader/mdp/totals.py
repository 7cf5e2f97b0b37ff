"""Splits an episode's total among its steps, for a leader that is told nothing else.

Each step is credited with its cell's mean score so far, plus what those means together missed
of the total. That is online least squares for the means. While the cells are so new that they
would together move by more than was missed, the credit is scaled down.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from unspoken_learning.mdp.model import SCORES, VISITS, Model
from unspoken_protocol.arrays import Ints
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.messages import Feedback, View
from unspoken_protocol.stateful import Stateful


class Totals(Stateful):
    """`states` and `actions` are rings `[episode, replica, stage]` of what awaits its total."""

    def __init__(self, briefing: Briefing) -> None:
        shape = (briefing.max_delay + 1, briefing.replicas, briefing.horizon)
        self.states = np.zeros(shape, np.int64)
        self.actions = np.zeros(shape, np.int64)
        self._briefing = briefing

    def note(self, view: View, actions: Ints) -> None:
        slot = view.episode % len(self.states)
        self.states[slot, :, view.stage] = view.state
        self.actions[slot, :, view.stage] = actions

    def split(self, feedback: Feedback, model: Model) -> Iterator[Feedback]:
        """Yield feedback for every stage, first to last, of the episodes whose totals have come."""
        briefing, last = self._briefing, self._briefing.horizon - 1
        paths = (feedback.episode % len(self.states), feedback.replica)
        self.actions[(*paths, feedback.stage)] = feedback.action  # It may have been a fallback.
        if feedback.stage < last:
            return
        states, actions = self.states[paths], self.actions[paths]
        cells = (np.arange(last + 1) * briefing.states + states) * briefing.actions + actions
        tallies = model.tallies[feedback.replica[:, None], cells]
        total = feedback.score - last * briefing.range[0] / briefing.span
        visits = tallies[..., VISITS]
        means = np.where(visits > 0, tallies[..., SCORES] / np.maximum(visits, 1), 0.5)
        missed = (total - means.sum(axis=1)) / np.maximum((1 / (visits + 1)).sum(axis=1), 1)
        for stage in range(last + 1):
            yield replace(
                feedback,
                stage=stage,
                state=states[:, stage].copy(),
                action=actions[:, stage].copy(),
                score=means[:, stage] + missed,
                next_state=states[:, stage + 1].copy() if stage < last else feedback.next_state,
            )
