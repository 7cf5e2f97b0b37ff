"""UCBVI (Azar, Osband and Munos, 2017), with a practical bonus in place of the proved one.

With one model for each stage, and `left` the stages to go:

    Q = min(left, R + P V[h+1] + bonus (1 / sqrt(n) + left / n))
"""

from unspoken_follower.mdp.value_iteration import ValueIteration
from unspoken_learning.mdp.greedy import stages_left
from unspoken_protocol.contract import CompiledBriefing


class Ucbvi(ValueIteration):
    def __init__(self, briefing: CompiledBriefing, *, bonus: float) -> None:
        super().__init__(briefing, stages_left(briefing), bonus, bonus, monotone=False)
