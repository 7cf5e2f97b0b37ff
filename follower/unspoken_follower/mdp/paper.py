"""The follower of Kao, Wei and Subramanian (ALT 2022), as published.

Q and V start at H. After each episode, for h = H..1, with L = ln(T / delta):

    Q = min(Q, R + P V[h+1] + c sqrt(H^2 S L / n))        V = max of Q over a and b
"""

import math

import numpy as np

from unspoken_follower.mdp.value_iteration import ValueIteration
from unspoken_protocol.contract import CompiledBriefing


class PaperFollower(ValueIteration):
    """Its table is `q[stage, state, a, b]`."""

    def __init__(self, briefing: CompiledBriefing, *, c: float, delta: float) -> None:
        horizon = briefing.horizon
        root = c * math.sqrt(horizon**2 * briefing.states * math.log(briefing.episodes / delta))
        super().__init__(briefing, np.full(horizon, float(horizon)), root, 0.0, monotone=True)
