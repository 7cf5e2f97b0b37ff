"""Q-learning over stage, state, the leader's action and its own.

The bonus is c sqrt(H^3 L / n), with L = ln(T / delta).
"""

import math

from unspoken_learning.mdp.q_learning import OptimisticQLearning
from unspoken_protocol.contract import CompiledBriefing


class QLearning(OptimisticQLearning):
    def __init__(self, briefing: CompiledBriefing, *, c: float, delta: float) -> None:
        confidence = math.log(briefing.episodes / delta)
        super().__init__(briefing, c * math.sqrt(briefing.horizon**3 * confidence))
