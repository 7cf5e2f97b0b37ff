"""The result that users are handed: a run's numbers, which can also draw themselves."""

from dataclasses import fields
from typing import TYPE_CHECKING

from unspoken.report import notebook_html, plot
from unspoken.results.run_result import RunResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result(RunResult):
    @classmethod
    def of(cls, result: RunResult) -> Result:
        return cls(**{field.name: getattr(result, field.name) for field in fields(result)})

    def plot(self) -> "Figure":  # noqa: UP037
        """Draw regret over episodes with its 95% band; for a live problem, reward."""
        return plot(self)

    def _repr_html_(self) -> str:
        return notebook_html(self)
