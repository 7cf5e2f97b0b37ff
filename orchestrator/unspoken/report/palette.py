"""Colours that colour-blind readers can tell apart, with dashes and markers for print."""

from collections.abc import Sequence

import numpy as np

from unspoken.report.chart import Marker, Style

INK, GREY, GRID, BLANK = "#1f2328", "#8a9099", "#e6e8eb", "#ffffff"
BAND_OPACITY = 0.18

# Okabe and Ito's colours, with a wine red in place of their yellow, which fades on white.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#882255")
DASHES: tuple[tuple[float, ...], ...] = (
    *((), (4, 1.5), (1, 1.2), (5, 1.3, 1, 1.3)),
    *((2, 2), (9, 2), (1, 3), (4, 1, 1, 1, 1, 1)),
)
_MARKERS: tuple[Marker, ...] = ("o", "s", "^", "D", "v")
STYLES = tuple(
    Style(colour, dash=dash, marker=_MARKERS[index % len(_MARKERS)])
    for index, (colour, dash) in enumerate(zip(_COLOURS, DASHES, strict=True))
)

# Each ramp darkens steadily, so it survives being printed in grey.
BLUES = ("#eef4fa", "#a9cbe6", "#4d94c9", "#15599c", "#082a5a")
GREENS = ("#f6f8e3", "#bfdfa5", "#5fb37f", "#1c7a66", "#0b3f3c")
ORDERED = ("#e8b400", "#5ab769", "#21918c", "#3b528b", "#440154")


def ramp(anchors: Sequence[str], count: int) -> list[str]:
    """`count` colours, evenly spaced along the anchors."""
    channels = np.array([list(bytes.fromhex(anchor[1:])) for anchor in anchors]).T
    places = np.linspace(0, len(anchors) - 1, count)
    mixed = np.array([np.interp(places, range(len(anchors)), channel) for channel in channels])
    return [f"#{colour.tobytes().hex()}" for colour in mixed.T.round().astype(np.uint8)]


def text_colour_on(colour: str) -> str:
    """A colour of text that can be read on this one."""
    red, green, blue = bytes.fromhex(colour[1:])
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 125 else BLANK
