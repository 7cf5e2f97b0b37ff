"""Bandit rules that more than one kind of seat uses, and their entries in the catalogues."""

import math
from collections.abc import Callable

from unspoken_learning.catalogue import Algorithm, Setting
from unspoken_protocol.contract import Briefing


def floats_per_action(count: int) -> Callable[[Briefing], int]:
    """Estimate the memory of a learner that keeps `count` numbers for each prefix and action."""
    return lambda briefing: _bytes(
        briefing, briefing.prefixes * (count * briefing.actions + 5) + briefing.actions
    )


def _joint_posteriors(briefing: Briefing) -> int:
    return _bytes(briefing, 3 * math.prod((*briefing.above, briefing.actions, *briefing.below)))


def _bytes(briefing: Briefing, numbers: int) -> int:
    """Return the bytes of `numbers` floats, a stream, a ring of pending plays and some padding."""
    return 8 * (numbers + briefing.max_delay + 40)


DELTA = Setting(0.05, "The chance that the published bound may fail", least=1e-300, most=1.0)
PRIOR = Setting(1.0, "The prior is Beta(prior, prior), or normal of variance 1 / (4 prior)", 0.01)
CHAIN_SCALE = Setting(1.0, "Multiplies the published bonus in a chain of three or more")

DEFAULT = Algorithm(
    "unspoken_learning.bandit.default:Default",
    "Plays the action with the least evidence against it, counted per joint action below",
    floats_per_action(5),
    {"inflation": Setting(1.0, "Multiplies B, the joint actions below; B stays at least 1")},
)
UNINFLATED = Algorithm(
    "unspoken_learning.bandit.default:Uninflated",
    "The default with B taken as 1: the mistake that the paper corrects",
    DEFAULT.memory,
)
RANDOM = Algorithm(
    "unspoken_learning.uniform:Uniform", "Plays at random and learns nothing", lambda _: 128
)
SHARED_SEED = Algorithm(
    "unspoken_learning.bandit.thompson:SharedThompson",
    "Every seat runs the same central Thompson sampling from one seed, and plays its own part",
    _joint_posteriors,
    {"prior": PRIOR},
)
