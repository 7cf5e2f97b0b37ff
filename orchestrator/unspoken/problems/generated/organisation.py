"""Three levels of a firm: a board sets a budget, a director picks a department, which picks a task.

The budget is spent whatever happens. A task that succeeds pays `payoff` times what it needs, and

    P(success) = skill[department, task] * min(1, budget / need) ** 2.

Each department is expert at one task and weak at the others. So a large budget loses money until
the two levels below have learnt what to do with it.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from unspoken.problems import limits
from unspoken.problems.generated.random import generator
from unspoken.problems.kind import ONE_STAGE_ONLY, Actions, Seed, Share, VaryingKind
from unspoken.problems.levels import numbered
from unspoken.problems.models import categorical_model
from unspoken_environment.problem import Level, Problem

DEPARTMENTS = ("sales", "support", "engineering", "research", "marketing", "operations")
TASKS = ("repair", "improve", "automate", "launch", "expand", "acquire")


class Organisation(VaryingKind):
    """A chain of three: budget, department and task. The reward is profit."""

    unsupported = ONE_STAGE_ONLY

    budgets: Actions = 4
    departments: Actions = 4
    tasks: Actions = 4
    largest_budget: Annotated[float, Field(ge=1e-6, le=1e15)] = 100.0
    payoff: Annotated[float, Field(gt=0, le=1e6)] = 2.5
    expert: Share = 0.85
    novice: Share = 0.4
    seed: Seed = 0

    def build(self) -> Problem:
        cells = self.budgets * self.departments * self.tasks
        limits.require("environment", cells, "cells", limits.CELLS)
        budget, need = (
            self.largest_budget * np.arange(1, count + 1) / count
            for count in (self.budgets, self.tasks)
        )
        rng = generator(self.seed)
        skill = rng.uniform(0, self.novice, (self.departments, self.tasks))
        # The tasks are dealt from the most ambitious down, so that one always has an expert.
        speciality = -1 - rng.permutation(self.departments) % self.tasks
        skill[np.arange(self.departments), speciality] = self.expert

        spent = budget[:, None, None]
        success = skill * np.minimum(1, spent / need) ** 2
        profit = np.stack(np.broadcast_arrays(-spent, self.payoff * need - spent, skill)[:2], -1)
        model = categorical_model(
            np.stack([1 - success, success], -1).reshape(cells, 2), profit.reshape(cells, 2)
        )
        levels = (
            Level("budget", tuple(f"{amount:.7g}" for amount in budget)),
            Level("department", _named(DEPARTMENTS, "department ", self.departments)),
            Level("task", _named(TASKS, "task ", self.tasks)),
        )
        problem = Problem(levels=levels, models=(model,))
        return self.finish_varying(problem, lambda _: "environment: a profit")


def _named(names: tuple[str, ...], prefix: str, count: int) -> tuple[str, ...]:
    return names[:count] if count <= len(names) else numbered(prefix, count)
