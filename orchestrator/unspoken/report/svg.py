"""Draws a chart as inline SVG. Every run ends with a page, and matplotlib is slow to import."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from unspoken.report.chart import Band, Chart, Line, Style, Tiles
from unspoken.report.palette import BAND_OPACITY, GREY, GRID, INK, ink_on
from unspoken.report.scales import scales_of
from unspoken.text import breadth, clipped
from unspoken_protocol.arrays import Floats

_LETTER = 6.8
"""The width of a digit, in pixels, in a font of 12."""
_TOP, _RIGHT, _TITLE = 8, 18, 22
"""Margins, and the room for an axis's label."""
_MARKERS = {
    "o": "m-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0",
    "s": "m-2.8-2.8h5.6v5.6h-5.6z",
    "^": "m0-3.6l3.4 6.4h-6.8z",
    "v": "m0 3.6l3.4-6.4h-6.8z",
    "D": "m0-3.8l3.6 3.8l-3.6 3.8l-3.6-3.8z",
    "x": "m-3-3l6 6m0-6l-6 6",
    "|": "m0-6v12",
}


def chart_svg(chart: Chart) -> str:
    return tostring(_Picture(chart).root, encoding="unicode")


def sample_svg(style: Style) -> str:
    """A short stretch of line, for a legend."""
    root = Element("svg", {"viewBox": "0 0 30 12", "class": "sample", "aria-hidden": "true"})
    _stroke(root, "M1 6H29", style)
    _mark(root, ["15 6"], style)
    return tostring(root, encoding="unicode")


class _Picture:
    def __init__(self, chart: Chart) -> None:
        self._chart = chart
        self._x, self._y = scales_of(chart)
        across, down = (_LETTER * max(breadth(t) for _, t in s.ticks()) for s in (self._x, self._y))
        self._left = _TITLE + down + 8
        self._width = chart.width - self._left - _RIGHT
        self._bottom = _TOP + chart.height
        self._upright = bool(chart.x.names) and across + 4 > self._width / len(chart.x.names)
        self._height = self._bottom + (across if self._upright else 12) + 8 + _TITLE
        box = f"0 0 {chart.width} {self._height:.0f}"
        self.root = Element("svg", {"viewBox": box, "role": "img", "aria-label": chart.title})
        if chart.tiles is not None:
            self._draw_tiles(chart.tiles)
        self._draw_axes()
        for band in chart.bands:
            self._draw_band(band)
        for line in chart.lines:
            self._draw_line(line)

    def _across(self, values: Floats | float) -> Floats:
        return self._left + self._width * self._x.share(values)

    def _down(self, values: Floats | float) -> Floats:
        return self._bottom - self._chart.height * self._y.share(values)

    def _points(self, x: Floats, y: Floats) -> list[str]:
        pairs = zip(self._across(x).tolist(), self._down(y).tolist(), strict=True)
        return [f"{across:.1f} {down:.1f}" for across, down in pairs]

    def _draw_axes(self) -> None:
        chart, left, bottom, grid = self._chart, self._left, self._bottom, []
        frame = [f"M{left:.1f} {_TOP}V{bottom}h{self._width:.1f}"]
        for index, (value, label) in enumerate(self._x.ticks()):
            x = float(self._across(value))
            grid.append(f"M{x:.1f} {_TOP}V{bottom}")
            frame.append(f"M{x:.1f} {bottom}v3")
            y, anchor = (bottom + 6.0, "end") if self._upright else (bottom + 12.0, "middle")
            text = self._write(label, x, y, anchor, upright=self._upright)
            if chart.x.names:
                SubElement(text, "title").text = clipped(chart.x.names[index], 300)
        for index, (value, label) in enumerate(self._y.ticks()):
            y = float(self._down(value))
            grid.append(f"M{left:.1f} {y:.1f}h{self._width:.1f}")
            frame.append(f"M{left:.1f} {y:.1f}h-3")
            text = self._write(label, left - 6, y, "end")
            if chart.y.names:
                SubElement(text, "title").text = clipped(chart.y.names[index], 300)
        if chart.tiles is None:
            _stroke(self.root, "".join(grid), Style(GRID, 1))
        _stroke(self.root, "".join(frame), Style(GREY, 1))
        x_label = clipped(chart.x.label, (self._width + 2 * _RIGHT) / _LETTER)
        self._write(x_label, left + self._width / 2, self._height - 10)
        y_label = clipped(chart.y.label, (chart.height + 2 * _TOP) / _LETTER)
        self._write(y_label, 9, _TOP + chart.height / 2, upright=True)

    def _draw_tiles(self, tiles: Tiles) -> None:
        xs = self._across(tiles.x).round(1).tolist()
        ys = self._down(tiles.y).round(1).tolist()
        for shade, colour in enumerate(tiles.colours):
            cells = np.argwhere(tiles.shades == shade).tolist()
            boxes = "".join(f"M{xs[c]} {ys[r]}H{xs[c + 1]}V{ys[r + 1]}H{xs[c]}z" for r, c in cells)
            SubElement(self.root, "path", {"d": boxes, "fill": colour, "class": "tiles"})
            for r, c in cells if tiles.notes else ():
                if len(note := tiles.notes[r][c]) * 5.6 < xs[c + 1] - xs[c]:
                    text = self._write(note, (xs[c] + xs[c + 1]) / 2, (ys[r] + ys[r + 1]) / 2)
                    text.attrib |= {"fill": ink_on(colour), "font-size": "10"}

    def _draw_band(self, band: Band) -> None:
        outline = self._points(band.x, band.low) + self._points(band.x, band.high)[::-1]
        paint = {"fill": band.colour, "opacity": str(BAND_OPACITY), "class": "band"}
        SubElement(self.root, "path", paint, d=f"M{' '.join(outline)}z")

    def _draw_line(self, line: Line) -> None:
        points = self._points(self._x.shown(line.x), self._y.shown(line.y))
        _stroke(self.root, "".join(_pen_moves(points)), line.style)
        _mark(self.root, [point for point in points if "nan" not in point], line.style)

    def _write(
        self, words: str, x: float, y: float, anchor: str = "middle", upright: bool = False
    ) -> Element:
        turn = f"translate({x:.1f} {y:.1f}){' rotate(-90)' * upright}"
        text = SubElement(self.root, "text", {"text-anchor": anchor}, transform=turn, fill=INK)
        text.text = words
        return text


def _pen_moves(points: list[str]) -> Iterator[str]:
    for before, point in zip(["nan", *points], points, strict=False):
        if "nan" not in point:
            yield f"M{point}" if "nan" in before else f"L{point}"


def _stroke(parent: Element, path: str, style: Style) -> None:
    if style.width:
        pen = {"stroke": style.colour, "stroke-width": str(style.width), "fill": "none"}
        if style.dash:
            pen["stroke-dasharray"] = " ".join(f"{style.width * on:.1f}" for on in style.dash)
        SubElement(parent, "path", pen, d=path)


def _mark(parent: Element, points: list[str], style: Style) -> None:
    if style.marker:
        path = "".join(f"M{point}{_MARKERS[style.marker]}" for point in points)
        SubElement(parent, "path", d=path, fill=style.colour, stroke=style.colour)
