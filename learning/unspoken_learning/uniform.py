"""Plays every action on offer with the same chance and learns nothing, in any seat."""

import numpy as np

from unspoken_learning.rule import Rule
from unspoken_protocol.contract import CompiledBriefing, CompiledView


class Uniform(Rule):
    def __init__(self, briefing: CompiledBriefing) -> None:
        super().__init__(briefing)
        self._counts = briefing.allowed.sum(axis=1)
        self._offered_first = np.argsort(~briefing.allowed, axis=1, kind="stable")

    def act(self, view: CompiledView) -> int:
        rank = self.rng.integers(self._counts[view.prefix])
        return int(self._offered_first[view.prefix, rank])
