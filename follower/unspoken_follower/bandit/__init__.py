"""The bandit algorithms, by name, of a follower, a later seat in a chain or a central seat."""

from unspoken_learning.bandit import (
    CHAIN_SCALE,
    DEFAULT,
    DELTA,
    PRIOR,
    RANDOM,
    SHARED_SEED,
    floats_per_action,
)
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
    "kl-ucb": Algorithm(
        "unspoken_follower.bandit.kl_ucb:KlUcb",
        "An upper confidence bound from the KL divergence",
        floats_per_action(5),
        {"c": Setting(1.0, "The bound is the largest q with n KL(mean, q) <= c ln(t)")},
    ),
    "kl-ucb-plus": Algorithm(
        "unspoken_follower.bandit.kl_ucb:KlUcbPlus",
        "KL-UCB with a narrower bound for actions that were played often",
        floats_per_action(5),
        {"c": Setting(1.0, "The bound is the largest q with n KL(mean, q) <= c ln(t / n)")},
    ),
    "thompson": Algorithm(
        "unspoken_learning.bandit.thompson:Thompson",
        "Plays the action whose mean, drawn from its posterior, is largest",
        floats_per_action(3),
        {"prior": PRIOR},
    ),
    "exp3-p": Algorithm(
        "unspoken_follower.bandit.exp3:Exp3P",
        "Exponential weights on optimistic gains, mixed with uniform play",
        floats_per_action(1),
        {
            "eta": Setting(0.95, "Scales the learning rate"),
            "gamma": Setting(1.05, "Scales the share of uniform play", least=0.001),
            "beta": Setting(1.0, "Scales the optimism of the gains", most=1000.0),
        },
    ),
    "exp3-ix": Algorithm(
        "unspoken_follower.bandit.exp3:Exp3Ix",
        "Exponential weights with implicit exploration",
        floats_per_action(1),
        {
            "eta": Setting(1.0, "Scales the learning rate"),
            "gamma": Setting(0.5, "Scales what is added to a chance before dividing by it"),
        },
    ),
    "random": RANDOM,
    "shared-seed": SHARED_SEED,
}
