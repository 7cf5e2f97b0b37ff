"""A small scenario for each information structure, in which every follower's action has a twin.

Actions `b` and `b + 2` bring the leader the same rewards and states. Followers that differ only in
which twin they play must therefore be indistinguishable to it.
"""

from itertools import product
from pathlib import Path

import numpy as np
import tomli_w

TWINS = '''
class Twin:
    """Takes turns between the two pairs of twins. `shift` plays the other pair."""

    def __init__(self, briefing, fickle=False, shift=0):
        self.rng, self.fickle, self.turn = briefing.rng, fickle, shift

    def act(self, view):
        self.turn += 1
        return self.turn % 2 + (2 * int(self.rng.integers(2)) if self.fickle else 0)

    def learn(self, feedback):
        pass
'''


def _twinned(array, *axes):
    for axis in axes:
        array = np.concatenate([array, array], axis)
    return array


_rng = np.random.default_rng(0)
_TABLE = {"kind": "table", "means": _twinned(_rng.random((3, 2)), 1).tolist()}
_MDP = {"kind": "mdp", "file": "model.npz", "horizon": 3}
STRUCTURES = {
    "table": {"environment": _TABLE},
    "samples": {
        "environment": {"kind": "samples", "file": "data.csv", "actions": ["a", "b"], "reward": "r"}
    },
    "chain": {
        "environment": {"kind": "table", "means": _twinned(_rng.random((3, 2, 2)), 1, 2).tolist()}
    },
    "star": {
        "environment": {"kind": "star", "means": _twinned(_rng.random((3, 3, 2)), 2).tolist()}
    },
    "general-sum": {"environment": {**_TABLE, "follower_means": _rng.random((3, 4)).tolist()}},
    "mdp": {"environment": _MDP},
    "general-sum-mdp": {"environment": {**_MDP, "file": "rivals.npz"}},
    "unequal-noise": {
        "environment": {**_TABLE, "rewards": "independent"},
        "feedback": {"leader": {"noise": "gaussian", "sigma": 0.3}, "follower": {"noise": "none"}},
    },
    "totals-only": {"environment": _MDP, "feedback": {"leader": {"totals_only": True}}},
    "late-lost-missed": {
        "environment": _TABLE,
        "feedback": {"delay": [0, 3], "loss": 0.2, "follower": {"miss": 0.2}},
    },
}


def write_scenario(structure, **keys):
    """Write the scenario, its data and `twins.py` into the working folder, and return its path."""
    rng = np.random.default_rng(1)
    model = {
        "transitions": _twinned(rng.dirichlet(np.ones(3), (3, 2, 2)), 2),
        "rewards": _twinned(rng.random((3, 2, 2)), 2),
    }
    np.savez("model.npz", **model)
    np.savez("rivals.npz", **model, follower_rewards=rng.random((3, 2, 4)))
    measured = _twinned(rng.random((3, 2, 5)), 1)
    rows = [f"a{a},b{b},{r}\n" for a, b in product(range(3), range(4)) for r in measured[a, b]]
    Path("data.csv").write_text("a,b,r\n" + "".join(rows))
    Path("twins.py").write_text(TWINS)
    path = Path(f"{structure}.toml")
    table = {"episodes": 60, "replicas": 5, "seed": 7, **STRUCTURES[structure], **keys}
    path.write_text(tomli_w.dumps(table))
    return path
