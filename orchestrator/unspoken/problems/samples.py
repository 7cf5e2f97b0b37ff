"""A bandit given as measurements: a pull draws one of the rows that match the joint action."""

import math
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pydantic
from pydantic import Field

from unspoken.checking import shown
from unspoken.problems import limits
from unspoken.problems.files.cells import column_key, read_samples
from unspoken.problems.files.sheets import SheetKeys, open_sheets
from unspoken.problems.kind import ONE_STAGE_ONLY, VaryingKind
from unspoken.problems.models import bandit_model
from unspoken_environment.problem import Level, Problem


class Samples(VaryingKind, SheetKeys):
    """A file of measurements, with a column for each agent's action and one for the reward."""

    unsupported = ONE_STAGE_ONLY

    file: Path
    actions: Annotated[list[str], Field(min_length=2, max_length=limits.LEVELS)]
    reward: str

    def build(self) -> Problem:
        with open_sheets(self.file, self) as sheets:
            data = read_samples(sheets, self.actions, self.reward, self.decimal)
        counts = np.bincount(data.cell, minlength=math.prod(map(len, data.labels)))
        notes = data.notes
        if unmeasured := np.count_nonzero(counts == 0):
            notes += (
                f"{self.file.name}: no row for {unmeasured:,} of the {len(counts):,} joint "
                "actions, which will never be offered",
            )
        order = np.argsort(data.cell, kind="stable")
        problem = Problem(
            levels=tuple(map(Level, data.names, data.labels)),
            models=(bandit_model(counts, data.reward[np.newaxis, order]),),
            notes=notes,
        )
        return self.finish_varying(problem, lambda index: data.locate(int(order[index])))

    @pydantic.model_validator(mode="after")
    def _require_different_columns(self) -> Self:
        keys = [column_key(name) for name in [*self.actions, self.reward]]
        for name, key in zip([*self.actions, self.reward], keys, strict=True):
            if not key or keys.count(key) > 1:
                raise ValueError(f"actions and reward must name different columns: {shown(name)}")
        return self
