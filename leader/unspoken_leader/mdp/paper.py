"""The leader of Kao, Wei and Subramanian (ALT 2022), as published.

It is Q-learning over stage, state and its own action, with the bonus c' sqrt(H^3 S B L / n) and
L = ln(T / delta). The factor S B covers the regret of a follower that is still learning.
"""

import math

from unspoken_learning.mdp.q_learning import OptimisticQLearning
from unspoken_protocol.contract import CompiledBriefing


class PaperLeader(OptimisticQLearning):
    """Its table is `q[stage, state, a]`."""

    def __init__(
        self, briefing: CompiledBriefing, *, c: float, delta: float, states_exponent: float
    ) -> None:
        confidence = math.log(briefing.episodes / delta)
        scale = c * math.sqrt(briefing.horizon**3 * briefing.actions_below * confidence)
        super().__init__(briefing, scale * briefing.states**states_exponent)
