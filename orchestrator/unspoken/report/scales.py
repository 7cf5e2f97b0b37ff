"""The stretch of values that each axis of a chart covers, and round numbers along it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from unspoken.report.chart import Axis, Chart
from unspoken.text import clipped, round_number
from unspoken_runtime.arrays import Floats

_MARGIN = 0.04
_MOST_TICKS = 7
_LONGEST_NAME = 22
"""The longest name on an axis, in the widths of a digit."""


@dataclass(frozen=True)
class Scale:
    axis: Axis
    start: float
    end: float

    def ticks(self) -> list[tuple[float, str]]:
        if self.axis.names:
            return list(enumerate(_short_names(self.axis.names)))
        find = _powers if self.axis.log else _multiples
        return [(value, round_number(value)) for value in find(self.start, self.end)]


def scales_of(chart: Chart) -> tuple[Scale, Scale]:
    xs, ys = [line.x for line in chart.lines], [line.y for line in chart.lines]
    ys += [band.high for band in chart.bands]
    if not chart.y.log:  # A band that nears zero would stretch a log axis without end.
        ys += [band.low for band in chart.bands]
    x, y = _covering(chart.x, xs), _covering(chart.y, ys)
    if chart.tiles is not None:
        x = Scale(chart.x, chart.tiles.x[0], chart.tiles.x[-1])
    return x, Scale(chart.y, y.end, y.start) if chart.y.names else y


def _covering(axis: Axis, arrays: list[Floats]) -> Scale:
    if axis.names:
        return Scale(axis, -0.5, len(axis.names) - 0.5)
    values = np.concatenate([axis.covers, *arrays])
    values = np.log10(values[values > 0]) if axis.log else values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    flat = high - low <= 1e-9 * max(abs(low), abs(high))
    margin = (abs(high) / 10 or 1.0) if flat else _MARGIN * (high - low)
    if axis.log:
        return Scale(axis, 10 ** (low - margin), 10 ** (high + margin))
    return Scale(axis, 0.0 if low == 0 and 0 in axis.covers else low - margin, high + margin)


def _short_names(names: Sequence[str]) -> list[str]:
    """If shortening makes two alike, all are numbered."""
    short = [clipped(name, _LONGEST_NAME) for name in names]
    if len(set(short)) == len(set(names)):
        return short
    return [f"{clipped(name, _LONGEST_NAME - 4)} #{n}" for n, name in enumerate(names, 1)]


def round_locator() -> MaxNLocator:
    return MaxNLocator(_MOST_TICKS, steps=[1, 2, 5, 10])


def _multiples(low: float, high: float) -> list[float]:
    return [float(tick) for tick in round_locator().tick_values(low, high) if low <= tick <= high]


def _powers(low: float, high: float) -> list[float]:
    exponents = range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
    if len(exponents) < 2:
        return _multiples(low, high)
    return [10.0**exponent for exponent in exponents[:: math.ceil(len(exponents) / 7)]]
