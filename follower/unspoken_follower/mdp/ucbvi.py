"""UCBVI (Azar, Osband and Munos, 2017), with a practical bonus in place of the proved one.

With one model for each stage, and `left` the stages to go:

    Q = min(left, R + P V[h+1] + bonus (1 / sqrt(n) + left / n))
"""

from unspoken_follower.mdp.value_iteration import Rule, ValueIteration
from unspoken_learning.mdp.greedy import stages_left
from unspoken_protocol.contract import Briefing


class Ucbvi(ValueIteration):
    def __init__(self, briefing: Briefing, *, bonus: float) -> None:
        super().__init__(briefing, stages_left(briefing), Rule(bonus, bonus, monotone=False))
