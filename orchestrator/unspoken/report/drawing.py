"""Draws a chart with matplotlib, for files and for `Result.plot`."""

import math
import textwrap
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from unspoken.report.chart import WIDTH, Chart, Style, Tiles
from unspoken.report.palette import BAND_OPACITY, GREY, GRID, ink_on
from unspoken.report.scales import scales_of
from unspoken.text import breadth, clipped, round_number

_INCH, _POINT = 96, 4 / 3
"""In pixels."""
_LETTER, _LEGEND_LETTERS = 8, 62
_AS_WRITTEN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""A `$` in a user's label is a dollar."""
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Noto Sans Devanagari", "Noto Sans Thai"),
    *("Arial Unicode MS", "Microsoft YaHei", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
)


def house_style() -> AbstractContextManager[None]:
    """Text stays text in SVG and PDF, in fonts that journals accept, and files are repeatable."""
    installed = set(fontManager.get_font_names())
    return matplotlib.rc_context(
        {
            "font.family": ["DejaVu Sans", *(f for f in _FALLBACK_FONTS if f in installed)],
            "font.size": 9,
            "text.usetex": False,
            "pdf.fonttype": 42,
            "svg.fonttype": "none",
            "svg.hashsalt": "unspoken",
        }
    )


def draw(chart: Chart, figure: Figure) -> Axes:
    figure.set_layout_engine("constrained")
    axes = figure.add_subplot()
    below = _draw_axes(chart, axes)
    if chart.tiles is not None:
        below += _draw_tiles(chart.tiles, axes, figure)
    for band in chart.bands:
        axes.fill_between(band.x, band.low, band.high, color=band.colour, alpha=BAND_OPACITY, lw=0)
    for line in chart.lines:
        y = np.where(line.y > 0, line.y, np.nan) if chart.y.log else line.y
        axes.plot(line.x, y, **_pen(line.style))
    if chart.legend or chart.footnote:
        below += _draw_legend(chart, figure)
    figure.set_size_inches(WIDTH / _INCH, (chart.height + below) / _INCH)
    return axes


def _draw_axes(chart: Chart, axes: Axes) -> int:
    """Return the pixels that they need below the plot."""
    x, y = scales_of(chart)
    for scale, axis, room in ((x, axes.xaxis, 40), (y, axes.yaxis, chart.height // _LETTER)):
        axes.set(**{f"{axis.axis_name}scale": "log" if scale.axis.log else "linear"})
        axis.set_label_text(clipped(scale.axis.label, room), **_AS_WRITTEN)
        if scale.axis.names:
            axis.set_ticks(*zip(*scale.ticks(), strict=True), **_AS_WRITTEN)
        elif not scale.axis.log:
            axis.set_major_formatter(FuncFormatter(lambda value, _: round_number(value)))
            axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axes.set(xlim=(x.start, x.end), ylim=(y.start, y.end), axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(GREY)
    axes.tick_params(which="both", color=GREY)
    if chart.tiles is None:
        axes.grid(color=GRID)
    longest = round(_LETTER * max(breadth(label) for _, label in x.ticks()))
    if (longest + 4) * len(chart.x.names) < WIDTH * 0.6:
        return 50
    axes.tick_params(axis="x", labelrotation=90)
    return 40 + longest


def _draw_tiles(tiles: Tiles, axes: Axes, figure: Figure) -> int:
    count = len(tiles.colours)
    shades, colours = np.ma.masked_less(tiles.shades, 0), ListedColormap(list(tiles.colours))
    mesh = axes.pcolormesh(tiles.x, tiles.y, shades + 0.5, cmap=colours, vmin=0, vmax=count)
    mesh.set(edgecolor="face", linewidth=0.1)  # Or viewers of PDF show seams.
    bar = figure.colorbar(mesh, location="bottom", aspect=45, pad=0.03)
    bar.set_ticks(range(count + 1), labels=tiles.bounds)
    bar.set_label(tiles.unit)
    for row, notes in enumerate(tiles.notes):
        for column, note in enumerate(notes):
            ink = ink_on(tiles.colours[tiles.shades[row, column]])
            axes.text(column, row, note, color=ink, size=6.5, ha="center", va="center")
    return 55


def _draw_legend(chart: Chart, figure: Figure) -> int:
    labels = [_wrapped(clipped(label, 150)) for label, _ in chart.legend]
    longest = max((breadth(line) for lines in labels for line in lines), default=0)
    columns = max(1, min(len(labels), int(_LEGEND_LETTERS / (longest + 7))))
    samples = [Line2D([], [], **_pen(style)) for _, style in chart.legend]
    place: Any = "outside lower center"
    legend = figure.legend(
        samples, ["-"] * len(samples), loc=place, ncols=columns, frameon=False, handlelength=2.8
    )
    legend.set_title(chart.footnote, FontProperties(size=8))
    for text, lines in zip(legend.get_texts(), labels, strict=True):
        text.set(text="\n".join(lines), **_AS_WRITTEN)  # Given earlier, `_name` would be dropped.
    return 10 + 18 * (math.ceil(sum(map(len, labels)) / columns) + bool(chart.footnote))


def _wrapped(label: str) -> list[str]:
    letters = (_LEGEND_LETTERS - 10) * len(label) / max(1, breadth(label))
    return textwrap.wrap(label, max(1, int(letters)))


def _pen(style: Style) -> dict[str, Any]:
    return {
        "color": style.colour,
        "linewidth": style.width / _POINT,
        "linestyle": (0, style.dash) if style.dash and style.width else "-",
        "solid_capstyle": "butt",
        "marker": style.marker,
        "markersize": 9 if style.marker == "|" else 4.5,
    }
