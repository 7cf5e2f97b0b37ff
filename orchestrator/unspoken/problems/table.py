"""A bandit given as a table of mean rewards, in the scenario or in a file."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import pydantic

from unspoken.problems import limits
from unspoken.problems.files.archive import Archive
from unspoken.problems.files.means import TableKeys, read_table
from unspoken.problems.files.sheets import open_sheets
from unspoken.problems.kind import ONE_STAGE_ONLY, Kind, Locate
from unspoken.problems.levels import LevelKeys, plain_levels
from unspoken.problems.models import table_model
from unspoken.problems.nested import position, read_nested
from unspoken_environment.problem import Problem
from unspoken_runtime.arrays import Floats
from unspoken_runtime.errors import InputError


class MeansTable(Kind, LevelKeys, TableKeys):
    """A table of mean rewards. Nested D deep, it is a chain of D agents."""

    unsupported = ONE_STAGE_ONLY

    means: Any = None
    follower_means: Any = None
    file: Path | None = None

    def build(self) -> Problem:
        if self.file is None:
            problem = self._problem(_inline(self.means, "environment.means"))
        elif self.file.suffix.lower() == ".npz":
            problem = self._from_archive(self.file)
        else:
            problem = self._from_sheet(self.file)
        return self.finish(replace(problem, levels=self.relabel(problem.levels)))

    def _from_archive(self, path: Path) -> Problem:
        with Archive(path, ["means"], ["follower_means"]) as archive:
            tables = [
                (archive.dense(name), partial(archive.place, name))
                for name in ("means", "follower_means")
                if name in archive
            ]
        if not 2 <= tables[0][0].ndim <= limits.LEVELS:
            raise InputError(
                f"{archive.place('means')}: must have an axis for each of 2 to {limits.LEVELS} "
                f"agents, but has the shape {tables[0][0].shape}"
            )
        return self._problem(*tables)

    def _from_sheet(self, path: Path) -> Problem:
        with open_sheets(path, self) as sheets:
            grid = read_table(sheets, self, self.range)
        problem = self._problem((grid.means, grid.locate))
        levels = tuple(
            replace(level, labels=labels or level.labels)
            for level, labels in zip(problem.levels, grid.labels, strict=True)
        )
        return replace(problem, levels=levels, notes=grid.notes)

    def _problem(self, *tables: tuple[Floats, Locate]) -> Problem:
        """Check the leader's table, and the follower's if it has its own."""
        if self.follower_means is not None:
            tables += (_inline(self.follower_means, "environment.follower_means"),)
        (means, locate), *others = tables
        if len(others) > 1:
            raise InputError("environment.follower_means: the file has follower_means too")
        for other, locate_other in others:
            if means.ndim > 2:
                raise InputError(
                    f"{locate_other(())}: a general-sum game has two agents, "
                    f"but the means are a chain of {means.ndim}"
                )
            if other.shape != means.shape:
                raise InputError(
                    f"{locate_other(())}: must have the shape of the means, {means.shape}, "
                    f"not {other.shape}"
                )
        for table in tables:
            self.require_in_range(*table)
        model = table_model(*(values for values, _ in tables))
        return Problem(levels=plain_levels(means.shape, locate(())), models=(model,))

    @pydantic.model_validator(mode="after")
    def _require_one_source(self) -> Self:
        if (self.means is None) == (self.file is None):
            both = self.file is not None
            raise ValueError(f"a table needs means or file{', not both' * both}")
        if self.file is None or self.file.suffix.lower() == ".npz":
            for key in TableKeys.model_fields:
                if getattr(self, key) is not None:
                    raise ValueError(f"{key} applies only to a CSV, TSV or .xlsx file")
        return self


def _inline(nested: Any, key: str) -> tuple[Floats, Locate]:
    means = read_nested(nested, key)
    return means, partial(position, key, depth=means.ndim)
