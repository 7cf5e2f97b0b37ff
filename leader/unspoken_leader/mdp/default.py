"""The default leader: the rule of `unspoken_learning.mdp.optimistic_planning`, inflated by B.

Its model covers its own actions only, so the follower is part of the MDP that it sees. Where all
stages are alike it pools them: what the follower did at one stage it could do at any. But the
follower may do better at some stages than the pool shows, so a model for each stage, read with a
tenth of the optimism, is used wherever its Q is larger.

In a general-sum game it gives each action at least `QUOTA sqrt(N)` of a state's N plays, so that a
follower that is slow to learn cannot make a good action look bad for ever. Yu and Chen (2024) do
the same in bandits.
"""

import numpy as np

from unspoken_learning.mdp.optimistic_planning import Optimism, OptimisticPlanner
from unspoken_protocol.contract import Briefing, View
from unspoken_runtime.arrays import Ints

OPTIMISM = Optimism(variance=0.5, score=1.0, transition=0.025)
"""The leader multiplies these by B, the number of actions below."""
BY_STAGE = 0.1
"""The share of that optimism with which the model for each stage is read."""
QUOTA = 2.0


class DefaultLeader(OptimisticPlanner):
    def __init__(self, briefing: Briefing, *, inflation: float) -> None:
        optimism = OPTIMISM.times(max(1.0, inflation * briefing.actions_below))
        super().__init__(briefing, optimism, by_stage=optimism.times(BY_STAGE))

    def choose(self, view: View, prefixes: Ints) -> Ints:
        actions = super().choose(view, prefixes)
        if self._briefing.shared_objective:
            return actions
        plays = self.plays[np.arange(len(actions)), view.stage, view.state, 0]
        offered = np.where(self._briefing.allowed, plays, np.inf)
        neglected = offered.min(axis=1) < QUOTA * np.sqrt(plays.sum(axis=1))
        return np.where(neglected, offered.argmin(axis=1), actions)


class UninflatedLeader(DefaultLeader):
    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing, inflation=0.0)
