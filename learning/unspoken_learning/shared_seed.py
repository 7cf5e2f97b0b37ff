"""The common-information baseline: every seat runs one central learner and plays its own part.

All seats get the same key, so their copies choose the same joint action for as long as they get
the same feedback. The other teams have no such agreement. With independent noise, or feedback
that is late or lost for one seat only, the copies diverge.
"""

import math
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from unspoken_learning.catalogue import central_briefing
from unspoken_learning.rule import Rule
from unspoken_protocol.contract import MISSED, CompiledBriefing, CompiledFeedback, CompiledView


class SharedSeed(Rule):
    """`chosen[episode, stage]` is a ring buffer of the joint actions that await feedback."""

    replica_axis: ClassVar = {"chosen": 2}

    def __init__(
        self,
        briefing: CompiledBriefing,
        central: Callable[[CompiledBriefing], Rule],
        offered: list[int] | None,
    ) -> None:
        """`central` builds the learner of joint actions; `offered` lists them, None for all."""
        of_all = central_briefing(briefing, offered)
        self.central = central(of_all)
        self.chosen = np.zeros((briefing.max_delay + 1, briefing.horizon), np.int64)
        self._joint_allowed = of_all.allowed[0]
        self._above, self._actions = np.array(briefing.above, np.int64), briefing.actions
        self._below = math.prod(briefing.below)

    def act(self, view: CompiledView) -> int:
        nothing = view.earlier_actions[:0]
        joint = self.central.act(
            CompiledView(
                view.episode, view.stage, view.state, 0, MISSED, nothing, self._joint_allowed
            )
        )
        self.chosen[view.episode % len(self.chosen), view.stage] = joint
        action = joint // self._below % self._actions
        if not view.allowed[action]:  # A copy that has diverged may have chosen for another prefix.
            action = 0
            while not view.allowed[action]:
                action += 1
        return action

    def learn(self, feedback: CompiledFeedback) -> None:
        """Credit the actions that were seen, and this copy's own choice for the others."""
        joint = self.chosen[feedback.episode % len(self.chosen), feedback.stage]
        joint += self._below * (feedback.action - joint // self._below % self._actions)
        stride = self._below * self._actions
        for level in range(len(self._above) - 1, -1, -1):
            seen = feedback.earlier_actions[level]
            if seen != MISSED:
                joint += stride * (seen - joint // stride % self._above[level])
            stride *= self._above[level]
        self.central.learn(
            CompiledFeedback(
                episode=feedback.episode,
                released=feedback.released,
                delay=feedback.delay,
                stage=feedback.stage,
                state=feedback.state,
                prefix=0,
                leader_action=MISSED,
                earlier_actions=feedback.earlier_actions[:0],
                action=joint,
                score=feedback.score,
                reward=feedback.reward,
                next_state=feedback.next_state,
                remaining=feedback.remaining,
            )
        )
