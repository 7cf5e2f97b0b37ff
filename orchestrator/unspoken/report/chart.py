"""Describes what a figure shows. `drawing` draws it with matplotlib."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from unspoken_runtime.arrays import Floats, Ints

type Marker = Literal["", "o", "s", "^", "D", "v", "x", "|"]
type Columns = dict[str, Sequence[Any]]

WIDTH = 480
"""The width of a figure, in CSS pixels: five inches."""


@dataclass(frozen=True)
class Style:
    colour: str
    width: float = 1.8
    """In pixels. With 0, only the markers are drawn."""
    dash: tuple[float, ...] = ()
    """Lengths on and off, in widths of the line."""
    marker: Marker = ""


@dataclass(frozen=True)
class Line:
    """Arrays are `[point]`. A NaN breaks the line."""

    x: Floats
    y: Floats
    style: Style


@dataclass(frozen=True)
class Band:
    """Arrays are `[point]`."""

    x: Floats
    low: Floats
    high: Floats
    colour: str


@dataclass(frozen=True)
class Tiles:
    """A heat map in a few shades."""

    x: Floats
    """`[column + 1]`: the columns' edges."""
    shades: Ints
    """`[row, column]`: an index into `colours`, or -1 for a blank."""
    colours: Sequence[str]
    bounds: Sequence[str]
    """What to write at each edge between colours and at both ends."""
    unit: str
    notes: Sequence[Sequence[str]] = ()
    """`[row, column]`: what to write on each tile."""

    @property
    def y(self) -> Floats:
        """`[row + 1]`: the rows' edges."""
        return edges_of(len(self.shades))


@dataclass(frozen=True)
class Axis:
    label: str
    log: bool = False
    covers: tuple[float, ...] = ()
    """Values to reach besides the chart's own."""
    names: Sequence[str] = ()
    """Makes it an axis of categories at 0, 1, ..., from the left or from the top."""


@dataclass(frozen=True, kw_only=True)
class Chart:
    name: str
    """The name of its files, without a suffix."""
    title: str
    caption: str = ""
    x: Axis
    y: Axis
    tiles: Tiles | None = None
    bands: Sequence[Band] = ()
    lines: Sequence[Line] = ()
    legend: Sequence[tuple[str, Style]] = ()
    footnote: str = ""
    numbers: Columns
    """All that it shows, as a tidy table."""
    width: int = WIDTH
    height: int = 250
    """The height of the area within the axes, in pixels."""


def edges_of(categories: int) -> Floats:
    return np.arange(categories + 1, dtype=np.float64) - 0.5


def strokes(x: Any, y: Any, style: Style) -> Line:
    """Separate strokes as one line. `x` and `y` broadcast to `[stroke, point]`."""
    gap = ((0, 0), (0, 1))
    x, y = (np.pad(a * 1.0, gap, constant_values=np.nan) for a in np.broadcast_arrays(x, y))
    return Line(x.ravel(), y.ravel(), style)


def stacked(tables: Iterable[dict[str, Any]]) -> Columns:
    """Put tables with the same columns one below another. A lone value fills its column."""
    columns: dict[str, list[Any]] = {}
    for table in tables:
        arrays = np.broadcast_arrays(*(np.array(c, object, ndmin=1) for c in table.values()))
        for name, array in zip(table, arrays, strict=True):
            columns.setdefault(name, []).extend(array.ravel().tolist())
    return dict(columns)
