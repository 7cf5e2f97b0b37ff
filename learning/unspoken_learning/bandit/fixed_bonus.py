"""The paper's optimism: play the largest `mean + width / sqrt(n)`, with n at least 1.

In a chain of D agents, agent d has `width = C_d sqrt(B ln(N T / delta))`, where B counts the joint
actions below it and N all joint actions, `C_D = 2` and `C_d = 6 C_(d+1) + 8`.

Kao, Wei and Subramanian, Decentralized Cooperative Reinforcement Learning with Hierarchical
Information Structure, ALT 2022.
"""

import math

import numpy as np

from unspoken_learning.argmax import argmax_and_runner_up
from unspoken_learning.bandit.choose_ahead import ChoosesAhead
from unspoken_protocol.contract import Briefing, CompiledBriefing, CompiledFeedback
from unspoken_runtime.arrays import Floats

BOUND, VISITS, TOTAL = range(3)


class FixedBonus(ChoosesAhead):
    """`arms` is `[prefix, field, action]` and `widths` is `[prefix, action]`.

    Only a played action's bound changes, so the choice stands while it beats the `runner_up`.
    """

    scratch = ("runner_up",)

    def __init__(self, briefing: CompiledBriefing, widths: Floats) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.prefixes, 3, briefing.actions))
        self.arms[:, BOUND] = np.where(briefing.allowed, widths, -np.inf)
        self.runner_up = np.full(briefing.prefixes, np.inf)
        self._widths = widths

    def learn(self, feedback: CompiledFeedback) -> None:
        prefix, action = feedback.prefix, feedback.action
        row = self.arms[prefix]
        visits, total = row[VISITS, action] + 1, row[TOTAL, action] + feedback.score
        bound = (total + self._widths[prefix, action] * math.sqrt(visits)) / visits
        row[BOUND, action], row[VISITS, action], row[TOTAL, action] = bound, visits, total
        if action != self.next_action[prefix] or bound <= self.runner_up[prefix]:
            best, runner_up = argmax_and_runner_up(row[BOUND], self.rng)
            self.next_action[prefix], self.runner_up[prefix] = best, runner_up


def is_chain(briefing: Briefing) -> bool:
    """Whether the seat is one of three or more that act in turn."""
    return len(briefing.above) + len(briefing.below) >= 2 and not briefing.side_by_side


def chain_widths(briefing: Briefing, scale: float, delta: float) -> Floats:
    """Return the published widths `[prefix, action]` of a seat in a chain, times `scale`."""
    factor = 2.0
    for _ in briefing.below:
        factor = 6 * factor + 8
    joint = math.prod(briefing.above) * briefing.actions * briefing.actions_below
    log_term = math.log(joint * briefing.episodes / delta)
    widths: Floats = scale * factor * np.sqrt(briefing.joint_below * log_term)
    return widths
