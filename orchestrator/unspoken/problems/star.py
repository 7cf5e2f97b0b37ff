"""One leader with several followers side by side."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from unspoken.problems import limits
from unspoken.problems.files.archive import Archive
from unspoken.problems.kind import ONE_STAGE_ONLY, Kind
from unspoken.problems.levels import LevelKeys, plain_levels
from unspoken.problems.models import table_model
from unspoken.problems.nested import position, read_nested
from unspoken_environment.problem import Problem
from unspoken_runtime.arrays import Floats
from unspoken_runtime.errors import InputError

NOT_IN_A_STAR = ONE_STAGE_ONLY | {
    "follower_means": "a star cannot be general-sum: its leader gets the followers' average",
    "depth": "a star has one level of followers; a chain is a table nested deeper",
}


class Star(Kind, LevelKeys):
    """A table for each follower, all with the leader's rows. The leader gets their average."""

    unsupported = NOT_IN_A_STAR

    means: Annotated[list[Any], Field(min_length=1, max_length=limits.FOLLOWERS)] | None = None
    file: Path | None = None

    def build(self) -> Problem:
        if (self.means is None) == (self.file is None):
            raise InputError("environment: a star needs either means or file")
        tables = self._from_archive(self.file) if self.file else self._inline(self.means or [])
        problem = star_problem(tables)
        return self.finish(replace(problem, levels=self.relabel(problem.levels)))

    def _inline(self, means: list[Any]) -> list[Floats]:
        tables: list[Floats] = []
        for number, nested in enumerate(means, 1):
            key = f"environment.means table {number}"
            table = read_nested(nested, key)
            if table.ndim > 2:
                raise InputError(f"{key}: is nested {table.ndim} deep, but a star holds no chains")
            if tables and len(table) != len(tables[0]):
                raise InputError(
                    f"{key}: must have the leader's {len(tables[0])} rows, not {len(table)}"
                )
            self.require_in_range(table, partial(position, key, depth=2))
            tables.append(table)
            limits.require(key, sum(table.size for table in tables), "cells", limits.CELLS)
        return tables

    def _from_archive(self, path: Path) -> list[Floats]:
        with Archive(path, ["means"], []) as archive:
            means, place = archive.dense("means"), archive.place("means")
        if means.ndim != 3:
            raise InputError(f"{place}: must have the shape [followers, A, B], not {means.shape}")
        limits.require(place, len(means), "followers", limits.FOLLOWERS)
        self.require_in_range(means, partial(archive.place, "means"))
        return list(means)


def star_problem(tables: list[Floats]) -> Problem:
    """Take each follower's `[leader's action, own action]` means."""
    sizes = [len(tables[0]), *(table.shape[1] for table in tables)]
    return Problem(
        levels=plain_levels(sizes, "environment", star=True),
        models=tuple(map(table_model, tables)),
        star=True,
    )
