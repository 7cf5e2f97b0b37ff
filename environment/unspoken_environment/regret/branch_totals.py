"""Adds up one branch's steps: regret, reward, what was played, and a digest of it all."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from unspoken_environment.problem import Problem
from unspoken_protocol.draws import rotated
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.kernels import kernel
from unspoken_runtime.stateful import Stateful

_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, whose bits are well mixed.


class BranchTotals(Stateful):
    growing: ClassVar = {"late": 0}

    def __init__(
        self, problem: Problem, branch: int, gaps: Floats | None, replicas: int, windows: int
    ) -> None:
        joint_actions = problem.joint_actions(problem.branches[branch])
        if gaps is None:
            gaps = np.zeros((problem.horizon, problem.states, joint_actions, 0))
        self._gaps = [np.ascontiguousarray(stage.T.swapaxes(1, 2)) for stage in gaps]
        self._per_replica = np.arange(replicas) if problem.is_bandit else None
        self.regret = np.zeros((gaps.shape[-1], replicas))
        """`[column, replica]`, in the columns of `Solution.gaps`."""
        self.score = np.zeros(replicas)
        self.digest = np.ones(replicas, np.uint64)
        self.plays = np.zeros((windows, problem.states, joint_actions), np.int64)
        """`[window, state, joint action]`, over all replicas."""
        rows = 0 if problem.is_bandit else problem.horizon * problem.states
        self.late = np.zeros((rows, joint_actions), np.int64)
        """Plays in the last tenth, for each stage and state, or for each replica of a bandit.
        A bandit's has no rows until then, which keeps checkpoints small."""
        no_ints, no_floats = np.zeros(0, np.int64), np.zeros(0)
        self.enter(0, True, 0, no_ints, no_ints, no_floats, no_floats)  # Compiles.

    def enter(
        self,
        window: int,
        late: bool,
        stage: int,
        state: Ints,
        joint: Ints,
        leaders_score: Floats,
        last_score: Floats,
    ) -> None:
        """Enter a step, given the scores of the first and the last seat of the branch."""
        _add_up(self._gaps[stage], state, joint, self.regret, self.plays, window)
        _digest(state, joint, leaders_score, last_score, self.digest, self.score)
        if late and self._per_replica is not None:
            if len(self.late) < len(joint):
                self.late = np.zeros((len(joint), self.late.shape[1]), np.int64)
            _count(self.late, 0, self._per_replica, joint)
        elif late:
            _count(self.late, stage * self.plays.shape[1], state, joint)


@kernel
def _add_up(
    gaps: Floats, state: Ints, joint: Ints, regret: Floats, plays: Ints, window: int
) -> None:
    """`gaps` is `[column, state, joint action]`."""
    for replica in range(len(joint)):
        plays[window, np.uint64(state[replica]), np.uint64(joint[replica])] += 1
    for column in range(len(gaps)):
        for replica in range(len(joint)):
            regret[column, replica] += gaps[
                column, np.uint64(state[replica]), np.uint64(joint[replica])
            ]


@kernel
def _digest(
    state: Ints, joint: Ints, first: Floats, last: Floats, digest: NDArray[np.uint64], total: Floats
) -> None:
    first_bits, last_bits = first.view(np.uint64), last.view(np.uint64)
    for replica in range(len(joint)):
        moved = digest[replica] ^ np.uint64(joint[replica] + (state[replica] << 32))
        paid = rotated(moved * _ODD, 29) ^ first_bits[replica] ^ rotated(last_bits[replica], 32)
        digest[replica] = rotated(paid * _ODD, 29) + _ODD
        total[replica] += first[replica]


@kernel
def _count(counts: Ints, offset: int, row: Ints, joint: Ints) -> None:
    for replica in range(len(joint)):
        counts[offset + row[replica], joint[replica]] += 1
