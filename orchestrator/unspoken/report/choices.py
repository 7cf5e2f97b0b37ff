"""Unpacks an outcome's choices into the leader's actions and those below, and names them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from unspoken.report.chart import Axis
from unspoken.results.run_result import Curve, RunResult
from unspoken_environment.outcome import Facts, Outcome, by_branch
from unspoken_runtime.arrays import Flags, Ints


@dataclass(frozen=True)
class Side:
    """The rows or the columns of a table. There may be millions, so they are named on demand."""

    title: str
    size: int
    name: Callable[[int], str]

    @classmethod
    def of_levels(cls, facts: Facts, levels: Sequence[int]) -> Side:
        """Return the side that has the joint actions of those levels."""
        chosen = [facts.levels[level] for level in levels]
        sizes = [len(level.labels) for level in chosen]

        def name(index: int) -> str:
            actions = np.unravel_index(index, sizes)
            return " / ".join(level.labels[a] for level, a in zip(chosen, actions, strict=True))

        return cls(" / ".join(level.name for level in chosen), math.prod(sizes), name)

    def busiest(self, counts: Ints, best: Flags, most: int) -> tuple[Ints, Axis]:
        """Choose the most played, in their own order, and always one of the best.

        `counts` and `best` have this side as their first axis.
        """
        weights = counts.reshape(self.size, -1).sum(axis=1, dtype=np.float64)
        if best.any():
            weights[np.where(best.reshape(self.size, -1).any(axis=1), weights, -1).argmax()] = (
                np.inf
            )
        kept = np.sort(np.argsort(-weights, kind="stable")[:most])
        title = self.title if self.size <= most else f"{self.title}: {most} of {self.size:,}"
        return kept, Axis(title, names=[self.name(index) for index in kept.tolist()])


def own_states(facts: Facts) -> list[int]:
    """Return every state but the one in which an episode waits once it has ended."""
    return [state for state in range(len(facts.state_labels)) if state != facts.end_state]


def best_choices(outcome: Outcome) -> Flags:
    """`[state, choice]`: what is optimal at the stage at which each state was met most."""
    if outcome.optimal is None:
        return np.zeros(outcome.plays.shape[1:], np.bool_)
    stages = outcome.late_plays.sum(axis=2).argmax(axis=0)
    return np.asarray(outcome.optimal[stages, np.arange(len(stages))])


def best_leads(outcome: Outcome, state: int) -> Flags:
    """`[leader's action]`: whether it is part of an optimal joint action in that state."""
    return np.asarray(by_branch(outcome.facts, best_choices(outcome)[state])[0].any(axis=1))


def best_replies(outcome: Outcome, state: int) -> list[Flags]:
    """For each branch, as `by_branch`. In MDPs and general-sum games, only the optimal ones."""
    facts = outcome.facts
    if outcome.means is None or outcome.final_actions is None or "follower_regret" in facts.series:
        return by_branch(facts, best_choices(outcome)[state])
    tables = by_branch(facts, outcome.means[state] * (-1 if facts.minimise else 1))
    return [table == np.fmax.reduce(table, axis=1, keepdims=True) for table in tables]


def window_ends(result: RunResult) -> Ints:
    """`[window]`, for the windows that the run reached."""
    return np.unique(np.minimum(result.outcome.window_ends, result.episodes))


def optimal_leader_share(result: RunResult) -> Curve | None:
    """In a bandit with a model, the share of each window in which the leader chose optimally."""
    outcome, facts = result.outcome, result.outcome.facts
    if outcome.ended_on_best is None or not result.episodes:
        return None
    ends = window_ends(result)
    led = by_branch(facts, outcome.plays[: len(ends), 0])[0].sum(axis=2)
    best = best_leads(outcome, 0)
    return Curve(ends, led[:, best].sum(axis=1) / led.sum(axis=1), np.full(len(ends), np.nan))
