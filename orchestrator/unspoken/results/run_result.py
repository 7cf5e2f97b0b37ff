"""The result of a run, as Python sees it."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unspoken.results.description import FORMAT, Description
from unspoken.results.policy import Policy, learnt_policy
from unspoken.results.statistics import half_width
from unspoken.results.team_label import team_changes, team_label
from unspoken.scenario.keys import Table, names_of
from unspoken.text import counted, plain
from unspoken_environment.outcome import LATENCY_BINS, Outcome, by_branch
from unspoken_runtime.arrays import Floats, Ints


@dataclass(frozen=True)
class Curve:
    """A running total over episodes, averaged over replicas. Arrays are `[point]`."""

    episodes: Ints
    mean: Floats
    half_width: Floats
    """Half the width of the mean's 95% interval. NaN with one replica."""


@dataclass(frozen=True, repr=False)
class RunResult:
    """Arrays are `[replica]` unless they say otherwise, and in the user's units."""

    scenario: Table
    """The scenario as it ran, with its seed."""
    description: Description
    outcome: Outcome
    """Every array that the environment kept."""
    folder: Path | None = None

    @property
    def team(self) -> str:
        """The scenario's team. If another learner took one of its seats, this is `played_by`."""
        return self.played_by if self.description.substituted else str(self.scenario["team"])

    @property
    def scenario_as_played(self) -> Table:
        """The scenario for showing: it names no learner whose seats were all played by others."""
        table, description = dict(self.scenario), self.description
        kept = [seat for seat in description.learners if seat not in description.substituted]
        for seat in description.substituted:
            for unused in set(names_of(seat)).difference(*map(names_of, kept)):
                table.pop(unused, None)
        return table

    @property
    def team_changes(self) -> dict[str, Any]:
        """By dotted key: the learners that were not the team's own, and learners' settings."""
        return team_changes(self.scenario_as_played, self.description.learners)

    @property
    def played_by(self) -> str:
        """The team's name and its changes, as in `default with follower = mine.py:Mine`."""
        return team_label(self.scenario["team"], self.team_changes)

    @property
    def replicas(self) -> int:
        return len(self.outcome.digests)

    @property
    def episodes(self) -> int:
        """The number of episodes that are complete."""
        return self.outcome.facts.episodes

    @property
    def partial(self) -> bool:
        return bool(self.episodes < self.scenario["episodes"])

    @property
    def notes(self) -> list[str]:
        """Remarks on the input, and on incidents during the run."""
        notes = list(self.description.notes)
        if lost := self.outcome.facts.incidents.get("lost_calls"):
            notes.append(
                f"{counted(lost['environment'], 'call')} gave no answer; such a call is never made "
                "again, its feedback is lost, and the total counts it at the earlier calls' mean"
            )
        return notes

    @property
    def optimal_value(self) -> float | None:
        """What an episode is worth under optimal play. None for a live problem."""
        return self.outcome.facts.optimal_value

    @property
    def regret(self) -> Floats | None:
        """The total regret, computed exactly from the true model. None for a live problem."""
        return self._total("regret")

    @property
    def regret_parts(self) -> dict[str, Floats]:
        """Each seat's part of the regret."""
        parts = {seat: self._total(f"{seat}_part") for seat in self.outcome.facts.seats}
        return {seat: part for seat, part in parts.items() if part is not None}

    @property
    def follower_regret(self) -> Floats | None:
        """In a general-sum game: the follower's, in its own reward, against its best response."""
        return self._total("follower_regret")

    @property
    def reward(self) -> Floats:
        """What the leader received in all; a cost, if the problem is to minimise."""
        reward: Floats = self.outcome.totals[0]
        return reward

    @property
    def headline(self) -> tuple[str, Floats]:
        """The figure to judge by, and its name: regret, or else the reward or the cost."""
        if self.regret is not None:
            return "regret", self.regret
        return "cost" if self.outcome.facts.minimise else "reward", self.reward

    @property
    def digests(self) -> list[str]:
        """Equal digests mean equal moves and rewards."""
        return [f"{digest:016x}" for digest in self.outcome.digests.tolist()]

    @property
    def final_actions(self) -> Ints | None:
        """`[replica, level]`, in a bandit: the joint action played most in the last tenth."""
        return self.outcome.final_actions

    @property
    def best_action(self) -> tuple[str, ...] | None:
        """The labels of a best joint action; in an MDP, at the commonest first state."""
        outcome = self.outcome
        if outcome.best is None:
            return None
        best = outcome.best[0, self._first_state]
        return tuple(level.labels[a] for level, a in zip(outcome.facts.levels, best, strict=True))

    @property
    def best_action_count(self) -> int | None:
        """How many joint actions tie for best, `best_action` among them."""
        outcome, facts = self.outcome, self.outcome.facts
        if outcome.optimal is None:
            return None
        tables = by_branch(facts, outcome.optimal[0, self._first_state])
        # In a star, any best replies go together. Python's integers hold the product.
        replies = zip(*(table.sum(axis=1).tolist() for table in tables), strict=True)
        return sum(map(math.prod, replies))

    @property
    def best_action_rows(self) -> Ints | None:
        """`[best joint action]`, for measurements: the rows of each, `best_action`'s first."""
        outcome = self.outcome
        rows, best, optimal = outcome.optimal_outcomes, outcome.best, outcome.optimal
        measured = self.scenario["environment"].get("kind") == "samples"
        if not measured or rows is None or best is None or optimal is None:
            return None
        sizes = [len(level.labels) for level in outcome.facts.levels]
        choice = np.ravel_multi_index(tuple(best[0, 0]), sizes)
        return np.roll(rows, -np.count_nonzero(optimal[0, 0, :choice]))

    @property
    def share_on_best(self) -> float | None:
        """The share of replicas that ended on a best action; in an MDP, of the late steps."""
        outcome = self.outcome
        if outcome.ended_on_best is not None:
            return float(outcome.ended_on_best.mean())
        plays = outcome.late_plays.copy()
        if outcome.facts.end_state is not None:  # Nothing can be got wrong after the end.
            plays[:, outcome.facts.end_state] = 0
        if outcome.optimal is None or not plays.any():
            return None
        return float(plays[outcome.optimal].sum() / plays.sum())

    @cached_property
    def policy(self) -> Policy:
        """What the team has learnt to play at each stage and state, by name."""
        return learnt_policy(self.outcome)

    @property
    def steps_per_second(self) -> float:
        """Steps of all replicas together, over the time spent stepping."""
        steps, seconds = self.replicas * int(self.outcome.latency.sum()), self.outcome.facts.seconds
        return steps / seconds if seconds else 0.0

    def step_latency_ms(self, quantile: float) -> float | None:
        """How long a step of the whole batch took, to within 1.2%."""
        counts = np.cumsum(self.outcome.latency)
        if not counts[-1]:
            return None
        index = np.searchsorted(counts, quantile * counts[-1])
        return 1000 * math.sqrt(LATENCY_BINS[index] * LATENCY_BINS[index + 1])

    def curve(self, series: str = "regret") -> Curve:
        """One of `outcome.facts.series`, such as `regret`, `leader_part` or `reward`."""
        outcome = self.outcome
        if series not in outcome.facts.series:
            raise KeyError(f"no series {series!r}; there are {', '.join(outcome.facts.series)}")
        row = outcome.facts.series.index(series)
        widths = half_width(outcome.variance[row], self.replicas)
        return Curve(outcome.points, outcome.mean[row], widths)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        facts, rows = self.outcome.facts, self.best_action_rows
        summary = {
            "format": FORMAT,
            "partial": self.partial,
            "scenario": self.description.name,
            "team": self.team,
            "played_by": self.played_by,
            "learners": self.description.learners,
            "breaks_silence": self.description.breaks_silence,
            "depends_on": list(self.description.depends_on),
            "seed": self.scenario["seed"],
            "episodes": self.episodes,
            "replicas": self.replicas,
            "optimal_value": self.optimal_value,
            "best_action": self.best_action and list(self.best_action),
            "best_action_count": self.best_action_count,
            "best_action_rows": None if rows is None else int(rows[0]),
            "share_on_best": self.share_on_best,
            "regret": None if self.regret is None else self.regret.tolist(),
            "regret_parts": {seat: part.tolist() for seat, part in self.regret_parts.items()},
            "reward": self.reward.tolist(),
            "digests": self.digests,
            "steps_per_second": self.steps_per_second,
            "step_latency_ms": {
                "median": self.step_latency_ms(0.5),
                "p99": self.step_latency_ms(0.99),
            },
            "incidents": facts.incidents,
            "notes": self.notes,
            "folder": self.folder and str(self.folder),
        }
        if self.follower_regret is not None:
            summary["follower_regret"] = self.follower_regret.tolist()
        if self.final_actions is not None:
            summary["final_actions"] = self.final_actions.tolist()
        if facts.resumed_from is not None:
            summary["resumed_from"] = facts.resumed_from
        return summary

    def __repr__(self) -> str:
        name, totals = self.headline
        return plain(
            f"<Result of {self.played_by} on {self.description.name}: {self.replicas} replicas, "
            f"{self.episodes} episodes, mean {name} {totals.mean():.6g}>"
        )

    @property
    def _first_state(self) -> int:
        """The commonest first state of an episode."""
        return int(self.outcome.late_plays[0].sum(axis=1).argmax())

    def _total(self, series: str) -> Floats | None:
        names = self.outcome.facts.series
        return self.outcome.totals[names.index(series)] if series in names else None
