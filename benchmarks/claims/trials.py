"""Runs the seeded scenarios that the studies are made of."""

from dataclasses import dataclass
from typing import Any

import unspoken
from unspoken.results.run_result import RunResult
from unspoken.scenario.keys import Table

SEED = 1


@dataclass(frozen=True)
class Effort:
    """The share of the full episodes and replicas to run."""

    share: float = 1.0

    def episodes(self, full: int) -> int:
        return max(2, round(self.share * full))

    def replicas(self, full: int) -> int:
        return max(4, round(self.share * full))


def scenario(environment: Table, episodes: int, replicas: int, **keys: Any) -> Table:
    return dict(environment=environment, episodes=episodes, replicas=replicas, seed=SEED, **keys)


def play(environment: Table, episodes: int, replicas: int, **keys: Any) -> RunResult:
    return unspoken.run(scenario(environment, episodes, replicas, **keys), in_process=True)


def final_regret(result: RunResult) -> float:
    return float(result.curve().mean[-1])
