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
}
