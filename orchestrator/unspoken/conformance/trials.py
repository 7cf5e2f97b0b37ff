"""The short runs in which a learner is tried."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from unspoken.scenario.source import ScenarioSource, open_source
from unspoken.scenario.teams import SHARED_SEED

SEATS = ("follower", "leader", "central")
PROBLEMS = ("bandit", "mdp")
REPLICAS = 4

# No two sizes are alike, so that axes that were mixed up do not fit.
_SCENARIOS: dict[str, dict[str, Any]] = {
    "bandit": {"episodes": 200, "environment": {"kind": "random-table", "rows": 3, "columns": 5}},
    "mdp": {
        "episodes": 60,
        "environment": {"kind": "random-mdp", "states": 7, "rows": 2, "columns": 3, "horizon": 5},
    },
}
_GAPS = {"kind": "table", "file": Path(__file__).with_name("gaps.csv")}


@dataclass(frozen=True)
class Trial:
    seat: str
    problem: str
    condition: str = ""
    """What makes it harder than the base trial of this seat and problem, which has none."""
    keys: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """The condition, as a scenario's dotted keys."""
    environment: Mapping[str, Any] | None = field(default=None, compare=False)
    number: int | None = None
    """Which follower it is, among several."""

    @property
    def seat_name(self) -> str:
        return f"{self.seat}-{self.number}" if self.number else self.seat

    def source(self, learner: str | type, settings: Mapping[str, Any]) -> ScenarioSource:
        """The scenario. The other seats play at random, and so show the learner everything."""
        team = SHARED_SEED if learner == SHARED_SEED else "random"
        table = {"seed": 1, "replicas": REPLICAS, **_SCENARIOS[self.problem]}
        table["team"] = "central-default" if self.seat == "central" else team
        table["environment"] = self.environment or table["environment"]
        table[self.seat_name] = {**settings, "algorithm": learner}
        return replace(open_source(table).overridden(self.keys), origin=str(self))

    def variants(self, learner: str | type) -> list[Trial]:
        """A trial for each harder condition that a scenario may put this seat in."""
        units = {"range": [-5, 20], "noise": "gaussian", "sigma": 4}
        trials = [
            self._with("Gaussian rewards about means from -5 to 20", {"environment": units}),
            self._with("late and lost feedback", {"feedback": {"delay": [0, 4], "loss": 0.2}}),
        ]
        if self.seat == "follower":
            trials.append(self._with("missed leader actions", {"feedback.miss": 0.2}))
        if self.seat != "central":
            trials.append(self._with("a general-sum game", {"environment.general_sum": True}))
        if self.problem == "mdp":
            return [*trials, self._with("episode totals only", {"feedback.totals_only": True})]
        trials.append(replace(self, condition="actions that are not on offer", environment=_GAPS))
        chain, star = {"environment.depth": 3}, {"environment.kind": "random-star"}
        if self.seat == "leader":
            trials.append(self._with("the head of a chain", chain))
        elif self.seat == "follower":
            trials.append(self._with("the middle of a chain", chain, number=1))
            trials.append(self._with("the end of a chain", chain, number=2))
        if self.seat != "central" and learner != SHARED_SEED:  # Neither can be in a star.
            trials.append(self._with("a star", star, number=2 if self.seat == "follower" else None))
        return trials

    def _with(self, condition: str, keys: Mapping[str, Any], number: int | None = None) -> Trial:
        return replace(self, condition=condition, keys=keys, number=number)

    def __str__(self) -> str:
        place = f"{self.seat} in {'a bandit' if self.problem == 'bandit' else 'an MDP'}"
        return f"{place}: {self.condition}" if self.condition else place
