"""The leader's algorithms for bandits, by name."""

from unspoken_learning.bandit import (
    CHAIN_SCALE,
    DEFAULT,
    DELTA,
    RANDOM,
    SHARED_SEED,
    UNINFLATED,
    floats_per_action,
)
from unspoken_learning.catalogue import Algorithm, Setting

ALGORITHMS: dict[str, Algorithm] = {
    "default": DEFAULT,
    "paper": Algorithm(
        "unspoken_leader.bandit.paper:PaperLeader",
        "As published: an upper confidence bound, inflated by the follower's regret",
        floats_per_action(3),
        {
            "kappa": Setting(1.0, "Scales the follower's regret bound, under the root"),
            "c": Setting(1.0, "Scales the bonus for the leader's own noise"),
            "delta": DELTA,
            "chain_scale": CHAIN_SCALE,
        },
    ),
    "uninflated": UNINFLATED,
    "random": RANDOM,
    "shared-seed": SHARED_SEED,
}
