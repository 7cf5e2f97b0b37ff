"""The table that fools a leader who forgets that the follower is still learning."""

import numpy as np

from unspoken.problems import limits
from unspoken.problems.kind import ONE_STAGE_ONLY, Actions, Depth, Kind, Reward
from unspoken.problems.levels import plain_levels
from unspoken.problems.models import table_model
from unspoken_environment.problem import Problem

HEIGHTS = ("plain", "hay", "needle")


class Needle(Kind):
    """One best cell hidden in the worst row, among rows that are all fair."""

    unsupported = ONE_STAGE_ONLY

    rows: Actions = 10
    columns: Actions = 10
    depth: Depth = 2
    plain: Reward = 0.55
    hay: Reward = 0.05
    needle: Reward = 0.85

    def build(self) -> Problem:
        limits.require(
            "environment", self.rows * self.columns ** (self.depth - 1), "cells", limits.CELLS
        )
        heights = np.array([self.plain, self.hay, self.needle])
        self.require_in_range(heights, lambda index: f"environment.{HEIGHTS[index[0]]}")
        sizes = (self.rows, *[self.columns] * (self.depth - 1))
        # Away from the edges, so that a learner that favours first or last actions gains nothing.
        best = tuple(size * 2 // 3 if level == 0 else size // 3 for level, size in enumerate(sizes))
        means = np.full(sizes, self.plain)
        means[best[0]] = self.hay
        means[best] = self.needle
        levels = plain_levels(sizes, "environment")
        return self.finish(Problem(levels=levels, models=(table_model(means),)))
