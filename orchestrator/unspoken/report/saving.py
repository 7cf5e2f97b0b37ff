"""Saves a report's figures beside its page, each with its numbers and its command."""

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from unspoken.folder import new_folder
from unspoken.report.chart import Chart, Columns
from unspoken.report.text import plain
from unspoken.tables import csv_text
from unspoken_protocol.errors import InputError
from unspoken_protocol.files import replacing, write_text

# Without dates, the same runs give the same bytes.
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
FORMATS = (*_METADATA, "csv")
_INDEX = "index.csv"
_DOTS_PER_INCH = 240


@dataclass(frozen=True)
class Destination:
    out: Path
    """As the user would name it."""
    page: Path
    figures: Path

    @classmethod
    def at(cls, out: str | os.PathLike[str] | None) -> "Destination":
        """A folder or an `.html` file. An earlier report there is replaced, and nothing else is."""
        out = new_folder(None, "report") if out is None else Path(out)
        if out.suffix.lower() in (".html", ".htm"):
            place = cls(out, out, out.with_name(f"{out.stem}-figures"))
        else:
            place = cls(out, out / "report.html", out / "figures")
        if not os.path.isfile(place.figures / _INDEX):  # noqa: PTH113 - never raises.
            if os.path.lexists(place.page):
                raise InputError(f"{place.page} is there already; give another place with --out")
            new_folder(place.figures, "")
        return place

    def save_figures(self, charts: Sequence[Chart], command: str) -> None:
        from matplotlib.figure import Figure

        from unspoken.report.drawing import draw, house_style

        rows = [(chart.name, chart.title, chart.caption, command) for chart in charts]
        write_text(self.figures / _INDEX, csv_text(("figure", "title", "caption", "command"), rows))
        for chart in charts:
            self.save_numbers(chart.name, chart.numbers)
            with house_style(), warnings.catch_warnings():
                # A script that no installed font has comes out as boxes, but only in PDF and PNG.
                warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
                draw(chart, figure := Figure())
                for suffix, metadata in _METADATA.items():
                    with replacing(self.figures / f"{chart.name}.{suffix}") as file:
                        about = {"Title": plain(chart.title), **metadata}
                        figure.savefig(file, format=suffix, dpi=_DOTS_PER_INCH, metadata=about)
                    figure.set_layout_engine("none")  # Once is enough, and it is the slow part.

    def save_numbers(self, name: str, columns: Columns) -> None:
        rows = (
            [None if isinstance(value, float) and math.isnan(value) else value for value in row]
            for row in zip(*columns.values(), strict=True)
        )
        write_text(self.figures / f"{name}.csv", csv_text(list(columns), rows))
