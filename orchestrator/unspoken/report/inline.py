"""Has matplotlib draw a chart as an SVG element for a page.

Every run ends with a page, so margins are worked out from the labels' lengths, which is several
times faster than a layout engine. Titles, legends and keys of colours are the page's own HTML.
"""

import functools
import io
import re
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from unspoken.report.chart import Chart, Style, Tiles
from unspoken.report.drawing import INCH, draw_data, line_properties
from unspoken.report.palette import INK
from unspoken.report.scales import Scale, scales_of
from unspoken.text import clipped, display_width

_LETTER, _NOTE_LETTER = 6.8, 5.6
"""The width of a digit, in pixels, in a label and on a tile."""
_TOP, _RIGHT, _TITLE, _GAP = 8, 18, 24, 6
"""In pixels: two margins, the room for an axis's label, and the gap before a tick's label."""
_SETTINGS = {
    "font.size": 9,
    "text.parse_math": False,
    "svg.fonttype": "none",
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 2.5),
    **dict.fromkeys(["xtick.major.pad", "ytick.major.pad"], 2),
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_SPARE = re.compile(r"(?<=\.\d\d)\d+|\s*\n|(?<=[ML]) |font-family: [^;]*;? ?")
"""Digits beyond a hundredth of a point, spaces in paths, and fonts, which the page chooses."""
_SETTINGS_LOCK = threading.Lock()
"""matplotlib has one set of settings for all threads."""


def chart_svg(chart: Chart) -> str:
    """Text stays text, and hovering over a category's name gives it in full."""
    with _page_settings(chart.name):
        figure = Figure(frameon=False)
        in_full = _draw(chart, figure)
        return _element(figure, {"role": "img", "aria-label": chart.title}, in_full)


@functools.lru_cache(maxsize=256)
def sample_svg(style: Style) -> str:
    """A short stretch of line, for a legend."""
    with _page_settings("sample"):
        figure = Figure((30 / INCH, 12 / INCH), frameon=False)
        figure.add_artist(
            Line2D([0.03, 0.5, 0.97], [0.5] * 3, markevery=[1], **line_properties(style))
        )
        return _element(figure, {"class": "sample", "aria-hidden": "true"}, {})


@contextmanager
def _page_settings(name: str) -> Iterator[None]:
    """A user's own settings have no effect on a page. The name keeps two charts' ids apart."""
    settings = _SETTINGS | {"svg.hashsalt": name}
    with _SETTINGS_LOCK, matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # The browser sets the text in its own fonts, so it does not matter what ours lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


def _draw(chart: Chart, figure: Figure) -> dict[str, str]:
    """Return the full text of each category's name, by the id of its label."""
    x, y = scales_of(chart)
    across, down = (_LETTER * max(display_width(label) for _, label in s.ticks()) for s in (x, y))
    left = _TITLE + down + _GAP
    width = chart.width - left - _RIGHT
    upright = bool(chart.x.names) and across + 4 > width / len(chart.x.names)
    bottom = _TITLE + (across if upright else 12) + _GAP
    height = bottom + chart.height + _TOP

    figure.set_size_inches(chart.width / INCH, height / INCH)
    place = (left / chart.width, bottom / height, width / chart.width, chart.height / height)
    axes = figure.add_axes(place, facecolor="none")
    draw_data(replace(chart, tiles=chart.tiles and _with_notes_that_fit(chart.tiles, width)), axes)
    axes.set_title("", y=1)  # Or matplotlib measures every label to find a place for it.
    axes.set_xlabel(clipped(chart.x.label, (width + 2 * _RIGHT) / _LETTER), va="center")
    axes.set_ylabel(clipped(chart.y.label, (chart.height + 2 * _TOP) / _LETTER), va="center")
    axes.xaxis.set_label_coords(0.5, (10 - bottom) / chart.height)
    axes.yaxis.set_label_coords((9 - left) / width, 0.5)
    for scale, axis in ((x, axes.xaxis), (y, axes.yaxis)):
        # A tick costs four times what a text does, and a heat map has no grid that needs one.
        ticks = [] if scale.axis.names and chart.tiles else scale.ticks()
        labels = ["" if scale.axis.names else label for _, label in ticks]
        axis.set_ticks([place for place, _ in ticks], labels)
        axis.set_minor_locator(NullLocator())
    # Each name is anchored at the axis, so that it lines up in any font.
    turn = {"rotation": 90, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    below: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "y": -_GAP / chart.height}
    beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "x": -_GAP / width}
    below |= turn if upright else {"ha": "center", "va": "top"}
    beside |= {"ha": "right", "va": "center_baseline"}
    return _write_names(axes, x, "x", below) | _write_names(axes, y, "y", beside)


def _write_names(
    axes: Axes, scale: Scale, along: str, placing: Mapping[str, Any]
) -> dict[str, str]:
    in_full = {}
    for (place, label), name in zip(scale.ticks(), scale.axis.names, strict=False):
        key = f"name-{along}-{place}"
        axes.text(s=label, gid=key, **{along: place, **placing})
        in_full[key] = clipped(name, 300)
    return in_full


def _with_notes_that_fit(tiles: Tiles, width: float) -> Tiles:
    room = width / tiles.shades.shape[1] / _NOTE_LETTER
    return replace(tiles, notes=[[note * (len(note) < room) for note in r] for r in tiles.notes])


def _element(figure: Figure, attributes: Mapping[str, str], in_full: Mapping[str, str]) -> str:
    """Turn matplotlib's SVG document into an element that leaves the rest of its page alone."""
    canvas: Any = FigureCanvasSVG(figure)
    canvas.print_svg(document := io.StringIO(), metadata=_NO_METADATA)
    root = ElementTree.fromstring(document.getvalue())
    root.attrib = {"viewBox": root.attrib["viewBox"], **attributes}
    root.remove(root[0])  # Its style sheet would apply to the whole page.
    for node in root.iter():
        _shorten(node)
    for group in root.iter("g"):
        name = group.attrib.pop("id", "")
        if name in ("band", "line", "tiles"):
            group.set("class", name)
        for text in group.findall("text") if name in in_full else ():
            ElementTree.SubElement(text, "title").text = in_full[name]
    return ElementTree.tostring(root, encoding="unicode")


def _shorten(node: ElementTree.Element) -> None:
    """Drop namespaces, which HTML does without, and whatever else makes no visible difference."""
    node.tag, node.tail = node.tag.rpartition("}")[2], None
    node.text = node.text if node.tag == "text" else None
    attributes = {name.rpartition("}")[2]: value for name, value in node.attrib.items()}
    for name in attributes.keys() & {"d", "x", "y", "transform", "style"}:
        attributes[name] = _SPARE.sub("", attributes[name])
    if attributes.get("transform", "").startswith("rotate(-0 "):
        del attributes["transform"]
    node.attrib = attributes
