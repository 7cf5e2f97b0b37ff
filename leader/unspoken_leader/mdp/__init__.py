"""The leader's algorithms for MDPs, by name."""

from unspoken_learning.bandit import DELTA, RANDOM
from unspoken_learning.catalogue import Algorithm, Setting
from unspoken_learning.mdp import SHARED_SEED, model_bytes, planner_bytes, shares_model, table_bytes
from unspoken_protocol.contract import Briefing


def _default_bytes(briefing: Briefing) -> int:
    return planner_bytes(briefing) + shares_model(briefing) * model_bytes(briefing, shared=False)


ALGORITHMS: dict[str, Algorithm] = {
    "default": Algorithm(
        "unspoken_leader.mdp.default:DefaultLeader",
        "Plans optimistically on its own model, the more so, the more actions lie below it",
        _default_bytes,
        {"inflation": Setting(1.0, "Multiplies B, the actions below; B stays at least 1")},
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
        "unspoken_leader.mdp.default:UninflatedLeader",
        "The default with B taken as 1: the mistake that the paper corrects",
        _default_bytes,
    ),
    "random": RANDOM,
    "shared-seed": SHARED_SEED,
}
