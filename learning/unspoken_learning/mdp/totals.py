"""Splits an episode's total among its steps, for a seat that is told nothing else.

Each step is credited with its cell's mean credit so far, plus the residual: the total less the
sum of those means. That is online least squares for the mean scores. While the cells are so new
that their means would together move by more than the residual, the correction is scaled down.
"""

from typing import ClassVar

import numpy as np

from unspoken_learning.mdp.steps import ACTION, PREFIX, STATE, Step, Steps
from unspoken_protocol.contract import Briefing, CompiledFeedback, CompiledView
from unspoken_runtime.compiled.attributes import Compiled
from unspoken_runtime.kernels import seldom


class Totals(Compiled):
    """`visits` and `credits` are `[stage, state, prefix, action]`.

    `paths[field, episode, stage]` is a ring buffer of the states, prefixes and actions that await
    their total. A seat that gets each step's reward has no use for this, and gives it no room.
    """

    replica_axis: ClassVar = {"paths": 3}

    def __init__(self, briefing: Briefing) -> None:
        stages = briefing.horizon * briefing.totals_only
        self.paths = np.zeros((3, briefing.max_delay + 1, stages), np.int64)
        self.visits = np.zeros((stages, briefing.states, briefing.prefixes, briefing.actions))
        self.credits = np.zeros_like(self.visits)
        # A total's score counts the range's lower end once, and a sum of scores once a stage.
        self._offset = (briefing.horizon - 1) * briefing.range[0] / briefing.span

    @seldom
    def record(self, view: CompiledView, action: int) -> None:
        path = self.paths[:, view.episode % self.paths.shape[1], view.stage]
        path[STATE], path[PREFIX], path[ACTION] = view.state, view.prefix, action

    @seldom
    def correct(self, feedback: CompiledFeedback) -> None:
        """Note the action that was really played, since it may have been a fallback."""
        self.paths[ACTION, feedback.episode % self.paths.shape[1], feedback.stage] = feedback.action

    @seldom
    def split(self, steps: Steps) -> None:
        """Given the last steps of episodes with their totals, fill in all their stages."""
        for piece in range(steps.count):
            self.share_out(steps, piece)
        for stage in range(len(self.visits)):
            for piece in range(steps.count):
                state, prefix, action, _, credit = steps.get(stage, piece)
                self.visits[stage, state, prefix, action] += 1
                self.credits[stage, state, prefix, action] += credit

    def share_out(self, steps: Steps, piece: int) -> None:
        path, last = (
            self.paths[:, steps.episodes[piece] % self.paths.shape[1]],
            len(self.visits) - 1,
        )
        final, means, weights = steps.get(last, piece), 0.0, 0.0
        for stage in range(last + 1):
            state, prefix, action = path[STATE, stage], path[PREFIX, stage], path[ACTION, stage]
            visits = self.visits[stage, state, prefix, action]
            mean = self.credits[stage, state, prefix, action] / visits if visits else 0.5
            next_state = path[STATE, stage + 1] if stage < last else final.next_state
            steps.put(stage, piece, Step(state, prefix, action, next_state, mean))
            means, weights = means + mean, weights + 1 / (visits + 1)
        residual = final.score - self._offset - means
        for stage in range(last + 1):
            steps.scores[stage, piece] += residual / max(weights, 1.0)
