"""The base class of a bandit learner that chooses when it learns, so that acting is a look-up.

That shortens a step: a seat learns while the others act, but all of them wait while it acts.
"""

from typing import ClassVar

import numpy as np

from unspoken_learning.argmax import argmax
from unspoken_learning.rule import Rule
from unspoken_protocol.contract import CompiledBriefing, CompiledView


class ChoosesAhead(Rule):
    """Keeps `next_action[prefix]`, the action to play next. The first is drawn at random.

    A subclass's `learn` chooses again for the prefix of its feedback.
    """

    former_names: ClassVar = {**Rule.former_names, "next_action": "plan"}

    def __init__(self, briefing: CompiledBriefing) -> None:
        super().__init__(briefing)
        self.next_action = np.zeros(briefing.prefixes, np.int64)
        self._offered = briefing.allowed.astype(float)

    def start(self) -> None:
        for prefix in range(len(self.next_action)):
            self.next_action[prefix] = argmax(self._offered[prefix], self.rng)

    def act(self, view: CompiledView) -> int:
        return int(self.next_action[view.prefix])
