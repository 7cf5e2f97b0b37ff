"""Saves a report's figures beside its page, each with its numbers and its command."""

import csv
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from unspoken.report.chart import Chart, Columns
from unspoken.report.drawing import draw, figure_style
from unspoken.results.folder import new_folder
from unspoken.results.tables import blank_if_nan, csv_text
from unspoken.scenario.source import expand_user
from unspoken.text import plain
from unspoken_runtime.errors import InputError
from unspoken_runtime.files import replacing, write_text, writing

# Without dates, the same runs give the same bytes.
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
FORMATS = (*_METADATA, "csv")
_INDEX = "index.csv"
_INDEX_HEADER = ["figure", "title", "caption", "command"]
_DOTS_PER_INCH = 240


@dataclass(frozen=True)
class Destination:
    out: Path
    """The destination as the user would give it to `--out`."""
    page: Path
    figures: Path

    @classmethod
    def at(cls, out: str | os.PathLike[str] | None) -> Destination:
        """A folder or an `.html` file. An earlier report there is replaced, and nothing else is."""
        out = new_folder(None, "report") if out is None else expand_user(out)
        if out.suffix.lower() in (".html", ".htm"):
            place = cls(out, out, out.with_name(f"{out.stem}-figures"))
        else:
            place = cls(out, out / "report.html", out / "figures")
        if place._earlier_figures() is None:
            if os.path.lexists(place.page):
                raise InputError(f"{place.page} is there already; give another place with --out")
            new_folder(place.figures, "")
        return place

    def save_figures(self, charts: Sequence[Chart], command: str) -> bool:
        """Return whether the fonts had every letter."""
        stale = (self._earlier_figures() or set()) - {chart.name for chart in charts}
        with writing(self.figures):
            for file in self.figures.iterdir():
                if file.stem in stale and file.suffix[1:] in FORMATS:
                    file.unlink()
        rows = [(chart.name, chart.title, chart.caption, command) for chart in charts]
        write_text(self.figures / _INDEX, csv_text(_INDEX_HEADER, rows))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            for chart in charts:
                self._save_pictures(chart)
                self.save_numbers(chart.name, chart.numbers)
        return not any("missing from" in str(warning.message) for warning in caught)

    def save_numbers(self, name: str, columns: Columns) -> None:
        rows = (list(map(blank_if_nan, row)) for row in zip(*columns.values(), strict=True))
        write_text(self.figures / f"{name}.csv", csv_text(list(columns), rows))

    def _save_pictures(self, chart: Chart) -> None:
        with figure_style():
            draw(chart, figure := Figure())
            for suffix, metadata in _METADATA.items():
                with replacing(self.figures / f"{chart.name}.{suffix}") as file:
                    about = {"Title": plain(chart.title), **metadata}
                    figure.savefig(file, format=suffix, dpi=_DOTS_PER_INCH, metadata=about)
                figure.set_layout_engine("none")  # Once is enough, and it is the slow part.

    def _earlier_figures(self) -> set[str] | None:
        """The names of those that a report saved here, or None if none did."""
        try:
            with (self.figures / _INDEX).open(encoding="utf-8", newline="") as file:
                header, *rows = csv.reader(file)
        except OSError, ValueError, csv.Error:
            return None
        return {row[0] for row in rows if row} if header == _INDEX_HEADER else None
