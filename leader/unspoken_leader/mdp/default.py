"""The default leader: the rule of `unspoken_learning.mdp.optimistic_planning`, inflated by B.

Its model covers its own actions only, so the follower is part of the MDP that it sees. Where all
stages are alike it pools them: what the follower did at one stage it could do at any. But the
follower may do better at some stages than the pool shows, so a model for each stage, read with a
tenth of the optimism, is used wherever its Q is larger.

In a general-sum game it gives each action at least `QUOTA sqrt(N)` of a state's N plays, so that a
follower that is slow to learn cannot make a good action look bad for ever. Yu and Chen (2024) do
the same in bandits.
"""

import math

from unspoken_learning.argmax import argmax, sum_of
from unspoken_learning.mdp.optimistic_planning import Optimism, OptimisticPlanner
from unspoken_protocol.contract import CompiledBriefing, CompiledView

OPTIMISM = Optimism(variance=0.5, score=1.0, transition=0.025)
"""The leader multiplies these by B, the number of actions below."""
BY_STAGE = 0.1
"""The share of that optimism with which the model for each stage is read."""
QUOTA = 2.0


class DefaultLeader(OptimisticPlanner):
    def __init__(self, briefing: CompiledBriefing, *, inflation: float) -> None:
        optimism = OPTIMISM.times(max(1.0, inflation * briefing.actions_below))
        super().__init__(briefing, optimism, by_stage=optimism.times(BY_STAGE))

    def choose(self, view: CompiledView) -> int:
        best = argmax(self.q[view.stage, view.state, 0], self.rng)
        if not self._general_sum:
            return best
        plays, rarest, fewest = self.plays[view.stage, view.state, 0], 0, math.inf
        for action in range(len(plays)):
            if view.allowed[action] and plays[action] < fewest:
                rarest, fewest = action, plays[action]
        return rarest if fewest < QUOTA * math.sqrt(sum_of(plays)) else best


class UninflatedLeader(DefaultLeader):
    def __init__(self, briefing: CompiledBriefing) -> None:
        super().__init__(briefing, inflation=0.0)
