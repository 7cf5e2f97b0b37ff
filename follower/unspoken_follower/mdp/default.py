"""The default follower: the rule of `unspoken_learning.mdp.optimistic_planning`.

Its model covers the leader's action and its own, and serves all stages if they are alike.
"""

from unspoken_learning.mdp.optimistic_planning import Optimism, OptimisticPlanner
from unspoken_protocol.contract import CompiledBriefing

OPTIMISM = Optimism(variance=0.25, score=1.0, transition=0.06)


class DefaultFollower(OptimisticPlanner):
    def __init__(self, briefing: CompiledBriefing) -> None:
        super().__init__(briefing, OPTIMISM)
