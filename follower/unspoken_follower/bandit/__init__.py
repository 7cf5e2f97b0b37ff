"""The algorithms for bandits of followers, of later seats in a chain and of a central seat."""

from unspoken_learning.bandit import CHAIN_SCALE, DEFAULT, DELTA, RANDOM, floats_per_action
from unspoken_learning.catalogue import Algorithm, Setting

_UCB_FACTOR = Setting(2.0, "The bonus is sqrt(c ln(t) / n)")

ALGORITHMS: dict[str, Algorithm] = {
    "default": DEFAULT,
    "paper": Algorithm(
        "unspoken_follower.bandit.paper:PaperFollower",
        "As published: UCB1, or the chain rule among three or more agents",
        floats_per_action(3),
        {"c": _UCB_FACTOR, "delta": DELTA, "chain_scale": CHAIN_SCALE},
    ),
    "ucb1": Algorithm(
        "unspoken_follower.bandit.ucb1:Ucb1",
        "An upper confidence bound from Hoeffding's inequality",
        floats_per_action(3),
        {"c": _UCB_FACTOR},
    ),
    "random": RANDOM,
}
