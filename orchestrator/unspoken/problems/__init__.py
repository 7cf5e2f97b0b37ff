"""Turns a scenario's `[environment]` table into a `Problem`.

kind         what every kind of problem has; `KINDS` below lists them
table        a table of mean rewards
samples      a file of measurements
star         one leader with several followers
mdp          an MDP given as arrays
generated/   problems that are made from a few settings
code/        problems whose rewards come from Gymnasium or from the user's code
builtin      the scenarios that run by name
files/       readers of CSV, .xlsx and .npz files
nested       reads a table that is written in the scenario itself
levels       names the agents' levels and labels their actions
models       turns arrays of rewards and transitions into a `Model`
limits       how large a problem may be
"""

from collections.abc import Mapping
from typing import Any

from unspoken.problems.code.gym import Gym
from unspoken.problems.code.live import LiveKind
from unspoken.problems.generated.corridors import Lock, River
from unspoken.problems.generated.needle import Needle
from unspoken.problems.generated.organisation import Organisation
from unspoken.problems.generated.radio import Radio, RadioMdp
from unspoken.problems.generated.random import RandomMdp, RandomStar, RandomTable
from unspoken.problems.kind import Kind
from unspoken.problems.mdp import MdpKind
from unspoken.problems.samples import Samples
from unspoken.problems.star import Star
from unspoken.problems.table import MeansTable
from unspoken.validation import check, shown, suggestion
from unspoken_environment.problem import Problem
from unspoken_runtime.errors import InputError

KINDS: dict[str, type[Kind]] = {
    "table": MeansTable,
    "mdp": MdpKind,
    "samples": Samples,
    "star": Star,
    "gym": Gym,
    "live": LiveKind,
    "needle": Needle,
    "random-table": RandomTable,
    "random-star": RandomStar,
    "random-mdp": RandomMdp,
    "river": River,
    "lock": Lock,
    "radio": Radio,
    "radio-mdp": RadioMdp,
    "organisation": Organisation,
}


def build_problem(table: Mapping[str, Any]) -> Problem:
    """Check the keys, read the file if there is one, and return the problem or raise InputError."""
    if not isinstance(table, Mapping):
        raise InputError(f"environment: must be a table, not {shown(table)}")
    if "kind" not in table:
        raise InputError(f"environment.kind: is required{suggestion('', KINDS)}")
    kind = table["kind"]
    if not isinstance(kind, str) or kind not in KINDS:
        hint = suggestion(kind if isinstance(kind, str) else "", KINDS)
        raise InputError(f"environment.kind: {shown(kind)} is not a kind of problem{hint}")
    for key, reason in KINDS[kind].unsupported.items():
        if key in table:
            raise InputError(f"environment.{key}: {reason}")
    for key in ("replicas", "seed", "team"):  # TOML gives a file's last lines to its last table.
        if key in table and key not in KINDS[kind].model_fields:
            raise InputError(f"environment.{key}: belongs at the top, above [environment]")
    return check(KINDS[kind], table, "environment").build()
