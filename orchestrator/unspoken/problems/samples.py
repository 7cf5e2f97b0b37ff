"""A bandit given as measurements: a pull draws one of the rows that match the joint action."""

import math
from itertools import count
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pydantic
from pydantic import Field

from unspoken.problems import limits
from unspoken.problems.files.cells import column_key
from unspoken.problems.files.measurements import Measurements, read_samples
from unspoken.problems.files.sheets import SheetKeys, open_sheets
from unspoken.problems.kind import ONE_STAGE_ONLY, VaryingKind
from unspoken.problems.models import bandit_model
from unspoken.validation import shown
from unspoken_environment.problem import Level, Problem
from unspoken_runtime.arrays import Ints
from unspoken_runtime.errors import InputError


class Samples(VaryingKind, SheetKeys):
    """A file of measurements, with a column for each agent's action and one for the reward."""

    unsupported = ONE_STAGE_ONLY

    file: Path
    actions: Annotated[list[str], Field(min_length=2, max_length=limits.LEVELS)]
    reward: str

    def build(self) -> Problem:
        with open_sheets(self.file, self) as sheets:
            data = read_samples(sheets, [*self.actions, self.reward], self, self.range)
        levels, cell = _joint_actions(data)
        counts = np.bincount(cell, minlength=math.prod(len(level.labels) for level in levels))
        notes = [*data.notes, *filter(None, (_lookalikes(data.sheet, level) for level in levels))]
        if unmeasured := np.count_nonzero(counts == 0):
            notes.append(
                f"{self.file.name}: no row for {unmeasured:,} of the {len(counts):,} joint "
                "actions, which will never be offered"
            )
        order = np.argsort(cell, kind="stable")
        model = bandit_model(counts, data.reward[np.newaxis, order])
        problem = Problem(levels=levels, models=(model,), notes=tuple(notes))
        return self.finish_varying(problem, lambda at: _place(data, int(order[at]), -1))

    @pydantic.model_validator(mode="after")
    def _require_different_columns(self) -> Self:
        keys = [column_key(name) for name in [*self.actions, self.reward]]
        for name, key in zip([*self.actions, self.reward], keys, strict=True):
            if not key or keys.count(key) > 1:
                raise ValueError(f"actions and reward must name different columns: {shown(name)}")
        return self


def _joint_actions(data: Measurements) -> tuple[tuple[Level, ...], Ints]:
    """Number each column's labels as they first appear. Return those, and each sample's cell."""
    levels, actions = [], []
    for column, texts in enumerate(zip(*data.combinations, strict=True)):
        if "" in texts:
            raise InputError(
                f"{_place(data, data.combination.index(texts.index('')), column)}: is empty, but "
                "the row has a reward; name its action, or set environment.totals to true if it "
                "is a total"
            )
        name, numbers = data.columns[column], dict(zip(dict.fromkeys(texts), count()))
        limits.require(f"{data.sheet} column {shown(name)}", len(numbers), "labels", limits.ACTIONS)
        levels.append(Level(name, tuple(numbers)))
        actions.append([numbers[text] for text in texts])
    sizes = [len(level.labels) for level in levels]
    limits.require(data.sheet, math.prod(sizes), "joint actions", limits.CELLS)
    return tuple(levels), np.ravel_multi_index(actions, sizes).take(data.combination)


def _lookalikes(sheet: str, level: Level) -> str | None:
    """Point out a likely slip. It is not mended, since "Co" and "CO" are different things."""
    seen: dict[str, str] = {}
    for label in level.labels:
        twin = seen.setdefault(column_key(label).removesuffix(".0").rstrip("."), label)
        if twin != label:
            return (
                f"{sheet} column {shown(level.name)}: {shown(twin)} and {shown(label)} "
                "are taken as different actions"
            )
    return None


def _place(data: Measurements, sample: int, column: int) -> str:
    return f"{data.sheet} row {data.rows[sample]}, column {shown(data.columns[column])}"
