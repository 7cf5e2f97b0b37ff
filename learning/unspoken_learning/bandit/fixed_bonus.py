"""The paper's optimism: play the largest `mean + width / sqrt(n)`, with n at least 1.

In a chain of D agents, agent d has `width = C_d sqrt(B ln(N T / delta))`, where B counts the joint
actions below it and N all joint actions, `C_D = 2` and `C_d = 6 C_(d+1) + 8`.

Kao, Wei and Subramanian, Decentralized Cooperative Reinforcement Learning with Hierarchical
Information Structure, ALT 2022.
"""

import math

import numpy as np

from unspoken_learning.argmax import finish_argmax, start_argmax, update_argmax
from unspoken_learning.bandit.choose_ahead import ChoosesAhead
from unspoken_learning.bandit.learner import prefetch_row, unsigned_at
from unspoken_learning.simd import WIDTH, load, replaced
from unspoken_protocol.contract import Briefing, Feedback
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.kernels import kernel

INDEX, VISITS, TOTAL = range(3)


class FixedBonus(ChoosesAhead):
    """`arms` is `[replica, prefix, field, action]` and `widths` is `[prefix, action]`."""

    def __init__(self, briefing: Briefing, widths: Floats) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.replicas, briefing.prefixes, 3, briefing.actions))
        self.arms[:, :, INDEX] = np.where(briefing.allowed, widths, -np.inf)
        self._widths = widths

    def learn(self, feedback: Feedback) -> None:
        pieces = self._pieces(feedback)
        _learn(self.arms, self._widths, self.next_action, self.streams, *pieces)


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


@kernel
def _learn(
    arms: Floats,
    widths: Floats,
    next_action: Ints,
    streams: Streams,
    replicas: Ints,
    prefixes: Ints,
    actions: Ints,
    scores: Floats,
) -> None:
    for piece in range(len(replicas)):
        prefetch_row(arms, replicas, prefixes, piece)
        replica, prefix = unsigned_at(replicas, piece), unsigned_at(prefixes, piece)
        row, action = arms[replica, prefix], unsigned_at(actions, piece)
        visits, total = row[VISITS, action] + 1, row[TOTAL, action] + scores[piece]
        bound = (total + widths[prefix, action] * math.sqrt(visits)) / visits
        running = start_argmax()
        for start in range(0, row.shape[1], WIDTH):
            bounds = replaced(load(row[INDEX], start, -math.inf), actions[piece] - start, bound)
            running = update_argmax(running, start, bounds)
        row[INDEX, action], row[VISITS, action], row[TOTAL, action] = bound, visits, total
        next_action[replica, prefix] = finish_argmax(running, row[INDEX], streams, replica)
