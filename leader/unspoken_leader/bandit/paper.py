"""The published leader: play the largest `mean + sqrt(kappa B L / n) + c sqrt(L / n)`.

`L = ln(T / delta)`, and B counts the follower's actions, or is their mean over several followers.
At the head of a chain of three or more it uses the published chain rule instead.

Kao, Wei and Subramanian, Decentralized Cooperative Reinforcement Learning with Hierarchical
Information Structure, ALT 2022.
"""

import math

import numpy as np

from unspoken_learning.bandit.fixed_bonus import FixedBonus, chain_widths, is_chain
from unspoken_protocol.contract import CompiledBriefing


class PaperLeader(FixedBonus):
    def __init__(
        self, briefing: CompiledBriefing, kappa: float, c: float, delta: float, chain_scale: float
    ) -> None:
        if is_chain(briefing):
            widths = chain_widths(briefing, chain_scale, delta)
        else:
            below = briefing.joint_below.astype(float)
            if briefing.side_by_side:
                below[:] = np.mean(briefing.below)
            widths = (np.sqrt(kappa * below) + c) * math.sqrt(math.log(briefing.episodes / delta))
        super().__init__(briefing, widths)
