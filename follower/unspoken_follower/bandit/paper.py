"""The published follower: UCB1 under each leader action, or the chain rule among three or more.

Kao, Wei and Subramanian, Decentralized Cooperative Reinforcement Learning with Hierarchical
Information Structure, ALT 2022.
"""

from unspoken_follower.bandit.ucb1 import Ucb1
from unspoken_learning.bandit.fixed_bonus import FixedBonus, chain_widths, is_chain
from unspoken_protocol.contract import Briefing, Feedback, Learner, View
from unspoken_runtime.arrays import Ints


class PaperFollower(Learner):
    def __init__(self, briefing: Briefing, c: float, delta: float, chain_scale: float) -> None:
        self.rule = (
            FixedBonus(briefing, chain_widths(briefing, chain_scale, delta))
            if is_chain(briefing)
            else Ucb1(briefing, c)
        )

    def act(self, view: View) -> Ints:
        return self.rule.act(view)

    def learn(self, feedback: Feedback) -> None:
        self.rule.learn(feedback)
