"""What all MDP learners share: tables of values, and playing the action whose value is largest."""

import numpy as np

from unspoken_learning.argmax import argmax, higher, largest
from unspoken_learning.mdp.steps import Step, Steps
from unspoken_learning.mdp.totals import Totals
from unspoken_learning.rule import Rule
from unspoken_protocol.contract import Briefing, CompiledBriefing, CompiledFeedback, CompiledView
from unspoken_runtime.arrays import Floats


class Greedy(Rule):
    """Holds `q[stage, state, prefix, action]` and `v[stage, state]`.

    A follower's prefix is the leader's action, and a missed one is one more prefix, the last.
    `v` has a last stage of zeros. Q is minus infinity where an action is not on offer, and stays so
    since nobody plays it.
    """

    def __init__(self, briefing: CompiledBriefing, start: Floats) -> None:
        """All values at a stage begin at `start[stage]`."""
        super().__init__(briefing)
        self.q = np.empty((briefing.horizon, briefing.states, briefing.prefixes, briefing.actions))
        self.q[:] = np.where(briefing.allowed, start[:, None, None, None], -np.inf)
        self.v = np.zeros((briefing.horizon + 1, briefing.states))
        self.v[:-1] = start[:, None]
        self.steps, self.totals = Steps(briefing), Totals(briefing)
        self.scratch = ("steps",) if briefing.totals_only else ("steps", "totals")
        self._totals_only = briefing.totals_only
        self._seen = briefing.prefixes - briefing.misses
        """The number of prefixes in which the leader's action was seen: all but that of a miss."""

    def act(self, view: CompiledView) -> int:
        action = self.choose(view)
        if self._totals_only:
            self.totals.record(view, action)
        return action

    def choose(self, view: CompiledView) -> int:
        return argmax(self.q[view.stage, view.state, view.prefix], self.rng)

    def learn(self, feedback: CompiledFeedback) -> None:
        """Gather the pieces that arrive together, and then update with all of them."""
        steps, stage = self.steps, feedback.stage
        if self._totals_only:
            self.totals.correct(feedback)
            if stage < len(self.q) - 1:
                return
        step = Step(
            feedback.state, feedback.prefix, feedback.action, feedback.next_state, feedback.score
        )
        steps.put(stage, steps.count, step)
        steps.episodes[steps.count] = feedback.episode
        steps.count += 1
        if feedback.remaining:
            return
        if self._totals_only:
            self.totals.split(steps)
        for each in range(0 if self._totals_only else stage, stage + 1):
            self.update(each)
        steps.count = 0

    def update(self, stage: int) -> None:
        """Take in that stage's `steps`, each with its own score."""
        raise NotImplementedError

    def best_value(self, stage: int, state: int) -> float:
        """Return the largest Q of a state, leaving out the prefix of a miss."""
        best = -np.inf
        for prefix in range(self._seen):
            best = higher(largest(self.q[stage, state, prefix]), best)
        return best


def stages_left(briefing: Briefing) -> Floats:
    """`[stage]`: the most that the rest of an episode can score."""
    return np.arange(briefing.horizon, 0, -1, dtype=np.float64)
