"""Adds up the regret of every step, and takes a snapshot at each point of the curves."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from unspoken_environment.plan import Plan
from unspoken_environment.regret.branch_totals import BranchTotals
from unspoken_environment.regret.solution import Solution, solve
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.stateful import Stateful

POINTS = 100
"""A curve has this many points evenly spaced, and as many more evenly spaced in the logarithm."""
WINDOWS = 40
MOST_COUNTS = 2_000_000
"""A problem so large that the windows' counts would exceed this gets fewer windows."""


@dataclass(frozen=True)
class RegretSnapshot:
    """Each replica's totals after a whole number of episodes. Arrays end in `[replica]`."""

    episodes: int
    totals: dict[str, Floats]
    """`reward`; where the optimum is known, `regret`, each seat's part and `follower_regret`."""
    digests: Streams
    last_joint: list[Ints]
    """The latest joint action of each branch."""


class RegretTracker(Stateful):
    former_names: ClassVar = {"branches": "ledgers"}

    def __init__(self, plan: Plan, joint: list[Ints]) -> None:
        """`joint` has each branch's joint actions, refilled at every step."""
        problem, episodes = plan.problem, plan.episodes
        self._problem, self._joint = problem, joint
        self._solution = solution = None if problem.source else solve(problem)
        cells = problem.states * sum(map(problem.joint_actions, problem.branches))
        windows = min(WINDOWS, max(1, MOST_COUNTS // cells))
        self._window_ends = _spaced(np.geomspace(episodes, 1, windows))
        self._points = _spaced(
            np.geomspace(1, episodes, POINTS), np.linspace(0, episodes, POINTS + 1)
        )
        self._late_from = episodes - max(1, episodes // 10)
        self.branches = [
            BranchTotals(problem, branch, gaps, plan.replicas, len(self._window_ends))
            for branch, gaps in enumerate(solution.gaps if solution else [None] * len(joint))
        ]
        self._branches = list(zip(self.branches, joint, plan.last_seats, strict=True))
        self.resume(0)
        self.mean = np.zeros((len(self._snapshot.totals), len(self._points)))
        """`[series, point]`, for the series of `RegretSnapshot.totals`."""
        self.variance = np.zeros_like(self.mean)

    @property
    def solution(self) -> Solution | None:
        return self._solution

    @property
    def snapshot(self) -> RegretSnapshot:
        """As of the latest point, so that it is exact however abruptly the run has stopped."""
        return self._snapshot

    @property
    def points(self) -> list[int]:
        """The episodes of the curves' points, up to the snapshot."""
        return self._points[: bisect_right(self._points, self._snapshot.episodes)]

    @property
    def window_ends(self) -> list[int]:
        return self._window_ends

    def resume(self, episodes: int) -> None:
        """Go on from the branches' totals as they are, after `episodes` episodes."""
        self._window = bisect_right(self._window_ends, episodes)
        self._point = bisect_right(self._points, episodes)
        self._late = episodes >= self._late_from
        self._snapshot = self._take_snapshot(episodes)

    def after_step(self, episode: int, stage: int, state: Ints, scores: list[Floats]) -> None:
        for branch, joint, seat in self._branches:
            branch.enter(self._window, self._late, stage, state, joint, scores[0], scores[seat])
        if stage == self._problem.horizon - 1:
            self._close_episode(episode + 1)

    def _close_episode(self, episodes: int) -> None:
        self._late = episodes >= self._late_from
        if episodes == self._window_ends[self._window]:
            self._window += 1
        if episodes == self._points[self._point]:
            snapshot = self._take_snapshot(episodes)
            totals = np.stack(list(snapshot.totals.values()))
            self.mean[:, self._point], self.variance[:, self._point] = totals.mean(1), totals.var(1)
            self._point += 1
            self._snapshot = snapshot

    def _take_snapshot(self, episodes: int) -> RegretSnapshot:
        problem, first = self._problem, self.branches[0]
        low, high = problem.range
        totals = {"reward": low * episodes * problem.horizon + (high - low) * first.score}
        if self._solution is not None:
            parts = np.zeros((len(problem.levels), len(first.score)))
            for branch, levels in zip(self.branches, problem.branches, strict=True):
                parts[list(levels)] += branch.regret[: len(levels)]
            totals["regret"] = parts.sum(axis=0)
            totals |= {
                f"{seat}_part": part for seat, part in zip(problem.seats, parts, strict=True)
            }
            if problem.general_sum:
                totals["follower_regret"] = first.regret[-1].copy()
        digests = first.digest.copy()
        for branch in self.branches[1:]:
            digests = digests * np.uint64(3) + branch.digest
        return RegretSnapshot(episodes, totals, digests, [joint.copy() for joint in self._joint])


def _spaced(*grids: Floats) -> list[int]:
    return sorted({round(point) for grid in grids for point in grid.tolist()} - {0})
