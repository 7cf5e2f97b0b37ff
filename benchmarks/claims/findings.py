"""What a study hands back: a figure, and tables that are ready for the docs."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.claims.fits import Series


@dataclass(frozen=True)
class Finding:
    figure: Figure
    tables: list[str]


def panels(rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(4.2 * columns, 0.6 + 2.9 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def draw_series(panel: Axes, series: Series, label: str) -> None:
    """Draw the points and their power law on logarithmic axes. A point left out is hollow."""
    sizes, values, settled = map(
        np.array, zip(*((p.size, p.value, p.settled) for p in series.points), strict=True)
    )
    (dots,) = panel.loglog(sizes[settled], values[settled], "o", label=label)
    colour = dots.get_color()
    panel.plot(sizes[~settled], values[~settled], "o", color=colour, markerfacecolor="none")
    if law := series.law:
        panel.plot(sizes[settled], law.factor * sizes[settled] ** law.exponent, color=colour)
    panel.set_xticks(sizes, [f"{size:,}" for size in sizes])
    panel.set_xticks([], minor=True)
    panel.set_xlabel(series.letter)
