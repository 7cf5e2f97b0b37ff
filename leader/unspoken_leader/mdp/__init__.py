"""The leader's algorithms for MDPs, by name."""

from dataclasses import replace

from unspoken_learning.bandit import DELTA, RANDOM
from unspoken_learning.catalogue import Algorithm, Setting
from unspoken_learning.mdp import DEFAULT, table_bytes

ALGORITHMS: dict[str, Algorithm] = {
    "default": replace(
        DEFAULT,
        settings={"inflation": Setting(1.0, "Multiplies B, the actions below; B stays at least 1")},
    ),
    "paper": Algorithm(
        "unspoken_leader.mdp.paper:PaperLeader",
        "As published: Q-learning with a bonus inflated by the follower's regret",
        lambda briefing: table_bytes(briefing, 2),
        {
            "c": Setting(1.0, "Scales the bonus: the paper's c'"),
            "delta": DELTA,
            "states_exponent": Setting(0.5, "The power of S in the bonus; 0 removes it", most=2.0),
        },
    ),
    "uninflated": Algorithm(
        "unspoken_learning.mdp.default:Uninflated",
        "The default with B taken as 1: the mistake that the paper corrects",
        DEFAULT.memory,
    ),
    "random": RANDOM,
}
