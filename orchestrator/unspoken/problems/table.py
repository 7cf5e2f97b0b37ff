"""A bandit given as a table of mean rewards."""

from typing import Any

import numpy as np

from unspoken.problems.kind import Kind
from unspoken.problems.models import plain_levels, table_model
from unspoken_environment.problem import Problem


class Table(Kind):
    """A table of mean rewards."""

    means: Any

    def build(self) -> Problem:
        means = np.array(self.means, float)
        self.require_in_range(means, lambda _: "environment.means")
        return self.finish(Problem(levels=plain_levels(means.shape), models=(table_model(means),)))
