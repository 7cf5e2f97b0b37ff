"""Adds up the regret of every step, and takes a snapshot at each point of the curves."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from unspoken_environment.plan import Plan
from unspoken_environment.regret.branch_totals import BranchTotals, Counts
from unspoken_environment.regret.solution import Solution, solve
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.compiled.replicas import Replicas
from unspoken_runtime.kernels import kernel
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
    last_joint: Ints
    """The latest joint action of each branch."""


class RegretTracker(Stateful):
    """A *choice* numbers the branches' joint actions, end to end."""

    growing: ClassVar = {"late_plays": 0}

    def __init__(self, plan: Plan, joint: Ints) -> None:
        """`joint` is `[branch, replica]`, and is refilled at every step."""
        problem, episodes = plan.problem, plan.episodes
        self._problem, self._joint = problem, joint
        self._solution = solution = None if problem.source else solve(problem)
        choices = sum(map(problem.joint_actions, problem.branches))
        windows = min(WINDOWS, max(1, MOST_COUNTS // (problem.states * choices)))
        self._window_ends = _spaced(np.geomspace(episodes, 1, windows))
        self._points = _spaced(
            np.geomspace(1, episodes, POINTS), np.linspace(0, episodes, POINTS + 1)
        )
        self._late_from = episodes - max(1, episodes // 10)
        gaps = solution.gaps if solution else [None] * len(joint)
        self.branches = [
            Replicas(BranchTotals(problem, branch, gaps[branch], seat), plan.replicas)
            for branch, seat in enumerate(plan.last_seats)
        ]
        self._branches = list(zip(self.branches, joint, plan.last_seats, strict=True))
        self.plays = np.zeros((len(self._window_ends), problem.states, choices), np.int64)
        """`[window, state, choice]`, over all replicas."""
        rows = plan.replicas if problem.is_bandit else problem.horizon * problem.states
        self.late_plays = np.zeros((rows, choices), np.int64)
        """Plays in the last tenth, for each stage and state, or for each replica of a bandit."""
        self.move_to(0)
        self.mean = np.zeros((len(self._snapshot.totals), len(self._points)))
        """`[series, point]`, for the series of `RegretSnapshot.totals`."""
        self.variance = np.zeros_like(self.mean)

    @property
    def solution(self) -> Solution | None:
        return self._solution

    @property
    def snapshot(self) -> RegretSnapshot:
        """As of a recent episode's end, so it is exact however abruptly the run has stopped."""
        return self._snapshot

    @property
    def points(self) -> list[int]:
        """The episodes of the curves' points, up to the snapshot."""
        return self._points[: bisect_right(self._points, self._snapshot.episodes)]

    @property
    def points_to_come(self) -> list[int]:
        return self._points[self._point :]

    @property
    def window_ends(self) -> list[int]:
        return self._window_ends

    @property
    def late_from(self) -> int:
        """The first episode of the last tenth."""
        return self._late_from

    def compile(self) -> None:
        none = np.zeros(0, np.int64)
        _enter(self.branches[0], *self._counts, 0, none, none, np.zeros(0), np.zeros(0))

    def move_to(self, episodes: int) -> None:
        """Go on from the branches' totals as they are, after `episodes` episodes."""
        self._point = bisect_right(self._points, episodes)
        self._count_from(episodes)
        self._snapshot = self._take_snapshot(episodes, self._sums())

    def after_step(self, episode: int, stage: int, state: Ints, scores: list[Floats]) -> None:
        plays, late = self._counts
        for branch, joint, seat in self._branches:
            _enter(branch, plays, late, stage, state, joint, scores[0], scores[seat])
        if stage == self._problem.horizon - 1:
            self._close_episode(episode + 1)

    def enter_points(self, sums: Floats) -> None:
        """Enter the next points of the curves, given the sums `[branch, field, point, replica]`."""
        points = slice(self._point, self._point + sums.shape[2])
        episodes = np.array(self._points[points])[:, None]
        totals = np.stack(list(self._totals(episodes, sums).values()))
        self.mean[:, points], self.variance[:, points] = totals.mean(-1), totals.var(-1)
        self._point = points.stop

    def _close_episode(self, episodes: int) -> None:
        if episodes in (self._window_end, self._late_from):
            self._count_from(episodes)
        if episodes == self._points[self._point]:
            sums = self._sums()
            self.enter_points(sums[:, :, None])
            self._snapshot = self._take_snapshot(episodes, sums)

    def _count_from(self, episodes: int) -> None:
        window = min(bisect_right(self._window_ends, episodes), len(self.plays) - 1)
        late = self.late_plays if episodes >= self._late_from else self.late_plays[:0]
        self._window_end, self._counts = self._window_ends[window], Counts(self.plays[window], late)

    def _sums(self) -> Floats:
        """Return `[branch, field, replica]`, in the fields of `BranchTotals.write_sums`."""
        return np.array([[branch.score, *branch.regret] for branch in self.branches])

    def _totals(self, episodes: int | Ints, sums: Floats) -> dict[str, Floats]:
        problem, (low, high) = self._problem, self._problem.range
        totals = {"reward": low * episodes * problem.horizon + (high - low) * sums[0, 0]}
        if self._solution is not None:
            parts = np.zeros((len(problem.levels), *sums.shape[2:]))
            for own, levels in zip(sums, problem.branches, strict=True):
                parts[list(levels)] += own[1 : 1 + len(levels)]
            totals["regret"] = parts.sum(axis=0)
            totals |= {
                f"{seat}_part": part for seat, part in zip(problem.seats, parts, strict=True)
            }
            if problem.general_sum:
                totals["follower_regret"] = sums[0, -1]
        return totals

    def _take_snapshot(self, episodes: int, sums: Floats) -> RegretSnapshot:
        digests = self.branches[0].digest.copy()
        for branch in self.branches[1:]:
            digests = digests * np.uint64(3) + branch.digest
        return RegretSnapshot(episodes, self._totals(episodes, sums), digests, self._joint.copy())


@kernel
def _enter(
    branch: Replicas[BranchTotals],
    plays: Ints,
    late: Ints,
    stage: int,
    state: Ints,
    joint: Ints,
    first: Floats,
    last: Floats,
) -> None:
    for replica in range(len(joint)):
        totals = branch[replica]
        totals.enter(stage, state[replica], joint[replica], first[replica], last[replica])
        totals.count(Counts(plays, late), replica, stage, state[replica], joint[replica])


def _spaced(*grids: Floats) -> list[int]:
    return sorted({round(point) for grid in grids for point in grid.tolist()} - {0})
