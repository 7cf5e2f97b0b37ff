"""Draws a chart with matplotlib: whole for files and `Result.plot`, and its data for a page."""

import math
import textwrap
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter

from unspoken.report.chart import WIDTH, Chart, Style, Tiles
from unspoken.report.palette import BAND_OPACITY, GREY, GRID, text_colour_on
from unspoken.report.scales import round_locator, scales_of
from unspoken.text import clipped, display_width, round_number

INCH, _POINT = 96, 4 / 3
"""In pixels."""
_LETTER, _LEGEND_LETTERS = 8, 62
_AS_WRITTEN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""A `$` in a user's label is a dollar."""
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Noto Sans Devanagari", "Noto Sans Thai"),
    *("Arial Unicode MS", "Microsoft YaHei", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
)


def figure_style() -> AbstractContextManager[None]:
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
    """Draw a whole figure, with its legend and its key of colours."""
    figure.set_layout_engine("constrained")
    axes = figure.add_subplot()
    draw_data(chart, axes)
    below = _label_axes(chart, axes)
    if chart.tiles is not None:
        below += _draw_colour_key(chart.tiles, axes, figure)
    if chart.legend or chart.footnote:
        below += _draw_legend(chart, figure)
    figure.set_size_inches(WIDTH / INCH, (chart.height + below) / INCH)
    return axes


def draw_data(chart: Chart, axes: Axes) -> None:
    """Draw the frame and all that lies within it."""
    x, y = scales_of(chart)
    axes.set(**{f"{name}scale": "log" for name, scale in (("x", x), ("y", y)) if scale.axis.log})
    axes.set(xlim=(x.start, x.end), ylim=(y.start, y.end), axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color(GREY)
    axes.tick_params(which="both", color=GREY)
    if chart.tiles is None:
        axes.grid(color=GRID)
    else:
        _draw_tiles(chart.tiles, axes)
    for band in chart.bands:
        paint: dict[str, Any] = {"color": band.colour, "alpha": BAND_OPACITY, "linewidth": 0}
        axes.fill_between(band.x, band.low, band.high, gid="band", **paint)
    clip = chart.tiles is None  # An outline at a heat map's edge is drawn whole.
    for line in chart.lines:
        shown = np.where(line.y > 0, line.y, np.nan) if chart.y.log else line.y
        axes.plot(
            line.x, shown, gid="line", clip_on=clip, in_layout=False, **line_properties(line.style)
        )


def _label_axes(chart: Chart, axes: Axes) -> int:
    """Return the pixels that the labels need below the plot."""
    x, y = scales_of(chart)
    for scale, axis, room in ((x, axes.xaxis, 40), (y, axes.yaxis, chart.height // _LETTER)):
        axis.set_label_text(clipped(scale.axis.label, room), **_AS_WRITTEN)
        if scale.axis.names:
            axis.set_ticks(*zip(*scale.ticks(), strict=True), **_AS_WRITTEN)
        elif not scale.axis.log:
            axis.set_major_formatter(FuncFormatter(lambda value, _: round_number(value)))
            axis.set_major_locator(round_locator())
    longest = round(_LETTER * max(display_width(label) for _, label in x.ticks()))
    if (longest + 4) * len(chart.x.names) < WIDTH * 0.6:
        return 50
    axes.tick_params(axis="x", labelrotation=90)
    return 40 + longest


def _draw_tiles(tiles: Tiles, axes: Axes) -> None:
    """All tiles of one shade are one path, which keeps a page small and quick to draw."""
    for shade in np.unique(tiles.shades[tiles.shades >= 0]):
        # Neighbours in a row are joined: each stretch has a column where it begins, and one after.
        rows, ends = np.nonzero(np.diff(tiles.shades == shade, prepend=False, append=False))
        x = tiles.x.take(ends.reshape(-1, 2)[:, [0, 1, 1, 0]])
        y = tiles.y.take(np.add.outer(rows[::2], [0, 0, 1, 1]))
        path = Path.make_compound_path_from_polys(np.stack([x, y], axis=-1))
        # Without an edge, viewers of PDF show seams.
        axes.add_artist(PathPatch(path, color=tiles.colours[shade], linewidth=0.1, gid="tiles"))
    for row, notes in enumerate(tiles.notes):
        for column, note in enumerate(notes):
            if note:
                ink = text_colour_on(tiles.colours[tiles.shades[row, column]])
                axes.text(column, row, note, color=ink, size=6.5, ha="center", va="center")


def _draw_colour_key(tiles: Tiles, axes: Axes, figure: Figure) -> int:
    count = len(tiles.colours)
    colours = ScalarMappable(Normalize(0, count), ListedColormap(list(tiles.colours)))
    bar = figure.colorbar(colours, ax=axes, location="bottom", aspect=45, pad=0.03)
    bar.set_ticks(range(count + 1), labels=tiles.bounds)
    bar.set_label(tiles.unit)
    return 55


def _draw_legend(chart: Chart, figure: Figure) -> int:
    labels = [_wrapped(clipped(label, 150)) for label, _ in chart.legend]
    longest = max((display_width(line) for lines in labels for line in lines), default=0)
    columns = max(1, min(len(labels), int(_LEGEND_LETTERS / (longest + 7))))
    samples = [Line2D([], [], **line_properties(style)) for _, style in chart.legend]
    place: Any = "outside lower center"
    legend = figure.legend(
        samples, ["-"] * len(samples), loc=place, ncols=columns, frameon=False, handlelength=2.8
    )
    legend.set_title(chart.footnote, FontProperties(size=8))
    for text, lines in zip(legend.get_texts(), labels, strict=True):
        text.set(
            text="\n".join(lines), **_AS_WRITTEN
        )  # RunsLike earlier, `_name` would be dropped.
    return 10 + 18 * (math.ceil(sum(map(len, labels)) / columns) + bool(chart.footnote))


def _wrapped(label: str) -> list[str]:
    letters = (_LEGEND_LETTERS - 10) * len(label) / max(1, display_width(label))
    return textwrap.wrap(label, max(1, int(letters)))


def line_properties(style: Style) -> dict[str, Any]:
    return {
        "color": style.colour,
        "linewidth": style.width / _POINT,
        "linestyle": (0, style.dash) if style.dash and style.width else "-",
        "solid_capstyle": "butt",
        "marker": style.marker,
        "markersize": 9 if style.marker == "|" else 4.5,
    }
