"""Adds up one replica's steps in one branch: regret, reward, and a digest of all that happened."""

from typing import ClassVar, NamedTuple

import numpy as np

from unspoken_environment.problem import Problem
from unspoken_protocol.draws import rotated
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.compiled.attributes import Compiled
from unspoken_runtime.kernels import natural

_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, whose bits are well mixed.


class Counts(NamedTuple):
    """Where plays are counted. Replicas share these arrays, so each thread needs its own."""

    plays: Ints
    """`[state, choice]`, in the present window."""
    late: Ints
    """`[row, choice]`, with a row for each stage and state, or for each replica of a bandit.
    It is empty before the run's last tenth."""


class BranchTotals(Compiled):
    replica_axis: ClassVar = {"regret": 1}
    fixed = ("_is_bandit",)

    def __init__(self, problem: Problem, branch: int, gaps: Floats | None, last_seat: int) -> None:
        counts = [problem.joint_actions(levels) for levels in problem.branches]
        if gaps is None:
            gaps = np.zeros((problem.horizon, problem.states, counts[branch], 0))
        self._gaps, self._first_choice = gaps, sum(counts[:branch])
        self._last_seat, self._is_bandit = last_seat, problem.is_bandit
        self.regret = np.zeros(gaps.shape[-1])
        """In the columns of `Solution.gaps`."""
        self.score, self.digest = 0.0, np.uint64(1)

    def last_seat(self) -> int:
        return natural(self._last_seat)

    def enter(self, stage: int, state: int, joint: int, first: float, last: float) -> None:
        """Enter a step, given the scores of the first and the last seat of the branch."""
        gaps = self._gaps[natural(stage), natural(state), natural(joint)]
        if len(gaps):  # There are none without a model, and otherwise at least two.
            self.regret[0] += gaps[0]
            self.regret[1] += gaps[1]
        for column in range(2, len(gaps)):
            self.regret[column] += gaps[column]
        self.score += first
        first_bits, last_bits = np.float64(first).view(np.uint64), np.float64(last).view(np.uint64)
        moved = self.digest ^ np.uint64(joint + (state << 32))
        paid = rotated(moved * _ODD, 29) ^ first_bits ^ rotated(last_bits, 32)
        self.digest = rotated(paid * _ODD, 29) + _ODD

    def count(self, counts: Counts, replica: int, stage: int, state: int, joint: int) -> None:
        choice = natural(self._first_choice + joint)
        counts.plays[natural(state), choice] += 1
        if len(counts.late):
            row = replica if self._is_bandit else stage * len(counts.plays) + state
            counts.late[natural(row), choice] += 1

    def write_sums(self, sums: Floats) -> None:
        """Write the total score, and then each column of the regret."""
        sums[0] = self.score
        for column in range(len(self.regret)):
            sums[1 + column] = self.regret[column]
