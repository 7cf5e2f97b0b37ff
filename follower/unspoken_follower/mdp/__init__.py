"""The algorithms for MDPs of a follower or a central seat, by name."""

from unspoken_learning.bandit import DELTA, RANDOM
from unspoken_learning.catalogue import Algorithm, Setting
from unspoken_learning.mdp import PSRL, SHARED_SEED, model_bytes, planner_bytes, table_bytes
from unspoken_protocol.contract import Briefing


def _value_iteration_bytes(briefing: Briefing) -> int:
    return table_bytes(briefing, 1) + model_bytes(briefing, shared=False)


ALGORITHMS: dict[str, Algorithm] = {
    "default": Algorithm(
        "unspoken_follower.mdp.default:DefaultFollower",
        "Plans optimistically, with a bonus that follows the variance that it has seen",
        planner_bytes,
    ),
    "paper": Algorithm(
        "unspoken_follower.mdp.paper:PaperFollower",
        "As published: optimistic value iteration whose values never rise",
        _value_iteration_bytes,
        {"c": Setting(1.0, "Scales the bonus"), "delta": DELTA},
    ),
    "ucbvi": Algorithm(
        "unspoken_follower.mdp.ucbvi:Ucbvi",
        "Optimistic value iteration with a practical bonus, on one model for each stage",
        _value_iteration_bytes,
        {"bonus": Setting(1.0, "Multiplies 1 / sqrt(n) + stages to go / n")},
    ),
    "q-learning": Algorithm(
        "unspoken_follower.mdp.q_learning:QLearning",
        "Q-learning with a Hoeffding bonus; keeps no model",
        lambda briefing: table_bytes(briefing, 2),
        {"c": Setting(1.0, "Scales the bonus"), "delta": DELTA},
    ),
    "psrl": PSRL,
    "random": RANDOM,
    "shared-seed": SHARED_SEED,
}
