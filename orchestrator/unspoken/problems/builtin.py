"""The scenarios that run by name."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Builtin:
    about: str
    scenario: dict[str, Any]
    """What a scenario's file would hold. Copy it before changing it."""


def _builtin(about: str, episodes: int, replicas: int, **environment: Any) -> Builtin:
    return Builtin(about, {"episodes": episodes, "replicas": replicas, "environment": environment})


SCENARIOS: dict[str, Builtin] = {
    "needle": _builtin(
        "The best cell of a 10x10 table hides in its worst row", 20_000, 128, kind="needle"
    ),
    "random-table": _builtin("A 10x10 table of random means", 20_000, 128, kind="random-table"),
    "chain": _builtin(
        "Three agents in a chain look for a needle in a 4x4x4 table",
        20_000,
        128,
        kind="needle",
        rows=4,
        columns=4,
        depth=3,
    ),
    "random-star": _builtin(
        "One leader and four followers, each with a random table", 20_000, 128, kind="random-star"
    ),
    "pricing": _builtin(
        "A general-sum game: a maker sets a price, and a shop replies in its own interest",
        50_000,
        128,
        kind="table",
        names=["price", "display"],
        labels=[["low", "middle", "high"], ["window", "shelf", "back room"]],
        means=[[0.45, 0.3, 0.1], [0.8, 0.65, 0.2], [0.95, 0.75, 0.3]],
        follower_means=[[0.9, 0.7, 0.4], [0.45, 0.65, 0.35], [0.1, 0.25, 0.45]],
    ),
    "random-mdp": _builtin(
        "A random MDP with 10 states, 3x3 actions and 5 stages", 5_000, 64, kind="random-mdp"
    ),
    "river": _builtin("Row upstream to a prize, or drift for a pittance", 5_000, 64, kind="river"),
    "lock": _builtin("A combination lock of five pins, each a pair", 5_000, 64, kind="lock"),
    "radio": _builtin(
        "A primary and a secondary user pick channels and powers", 20_000, 128, kind="radio"
    ),
    "radio-mdp": _builtin(
        "The two radio users, on channels that turn bad and recover", 5_000, 64, kind="radio-mdp"
    ),
    "organisation": _builtin(
        "Three levels pick a budget, a department and a task", 20_000, 128, kind="organisation"
    ),
}
