"""The default leader: the rule of `unspoken_learning.mdp.optimist`, inflated by B.

Its model covers its own actions only, one for each stage, so the follower is part of the MDP
that it sees. In a general-sum game it also gives each action at least `FORCED sqrt(N)` of a
state's N visits, lest a follower that is slow to learn make a good action look bad for ever
(Yu and Chen, 2024, for bandits).
"""

from unspoken_leader.mdp.totals import Totals
from unspoken_learning.mdp.optimist import Optimist
from unspoken_protocol.arrays import Ints
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.messages import Feedback, View

FORCED = 2.0


class DefaultLeader(Optimist):
    def __init__(self, briefing: Briefing, *, inflation: float) -> None:
        below = max(1.0, inflation * briefing.actions_below)
        super().__init__(briefing, below=below, forced=0.0 if briefing.shared_objective else FORCED)
        self.totals = Totals(briefing) if briefing.totals_only else None

    def act(self, view: View) -> Ints:
        actions = super().act(view)
        if self.totals:
            self.totals.note(view, actions)
        return actions

    def learn(self, feedback: Feedback) -> None:
        for step in self.totals.split(feedback, self.model) if self.totals else (feedback,):
            super().learn(step)


class UninflatedLeader(DefaultLeader):
    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing, inflation=0.0)
