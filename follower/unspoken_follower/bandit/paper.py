"""The published follower: UCB1 under each leader action, or the chain rule among three or more.

Kao, Wei and Subramanian, Decentralized Cooperative Reinforcement Learning with Hierarchical
Information Structure, ALT 2022.
"""

from unspoken_follower.bandit.ucb1 import Ucb1
from unspoken_learning.bandit.fixed_bonus import FixedBonus, chain_widths, is_chain
from unspoken_learning.rule import Rule
from unspoken_protocol.contract import CompiledBriefing, CompiledFeedback, CompiledView


class PaperFollower(Rule):
    def __init__(
        self, briefing: CompiledBriefing, c: float, delta: float, chain_scale: float
    ) -> None:
        self.rule = (
            FixedBonus(briefing, chain_widths(briefing, chain_scale, delta))
            if is_chain(briefing)
            else Ucb1(briefing, c)
        )

    def start(self) -> None:
        self.rule.start()

    def act(self, view: CompiledView) -> int:
        return self.rule.act(view)

    def learn(self, feedback: CompiledFeedback) -> None:
        self.rule.learn(feedback)
