"""Pages and figures of results.

Each figure is described once, as a `chart.Chart`. matplotlib draws it: as inline SVG for pages,
for saved files, and for `plot`. It is slow to import, so the functions here load it when called.

chart         the description of a figure
curves        charts of running totals over episodes
heat_maps     charts of what a team played
choices       unpacks and names the joint actions that those show
palette       colours, dashes and markers
scales        the range and the ticks of each axis
drawing       draws a chart with matplotlib
inline        turns a chart into an SVG element for a page
pages         puts charts and tables together
templates/    the pages' HTML and CSS
comparison/   the report that compares runs
result        the result that users get, which can plot itself
preloading    imports the slow libraries while a run is stepping
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from unspoken.report.curves import run_curves, total_chart
from unspoken.report.preloading import import_matplotlib_if_backend_is_named
from unspoken.results import wording
from unspoken.results.run_result import RunResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from unspoken.report.comparison.runs import RunsLike

__all__ = ["notebook_html", "plot", "run_page", "write_comparison"]


def write_comparison(
    runs: "RunsLike | Iterable[RunsLike]",  # noqa: UP037
    out: str | os.PathLike[str] | None = None,
) -> Path:
    """Write one page that compares runs, save its figures beside it, and return the page's path.

    Args:
        runs: Results and sweeps, or their folders.
        out: A folder, or an `.html` file. By default, a new folder under `runs/`.

    Raises:
        InputError: A folder holds no results, or writing to `out` would lose something.
    """
    import_matplotlib_if_backend_is_named()
    from unspoken.report.comparison.writing import write

    return write(runs, out)


def run_page(result: RunResult) -> str:
    """A run's self-contained `report.html`."""
    import_matplotlib_if_backend_is_named()
    from unspoken.report import pages

    sections, values = pages.run_sections(result), pages.run_values(result)
    return pages.render("run.html", **values, sections=sections, files=None, missing=())


def notebook_html(result: RunResult) -> str:
    """The top of a run's page, as a fragment that leaves a notebook's own styles alone."""
    import_matplotlib_if_backend_is_named()
    from unspoken.report import pages

    charts = list(run_curves(result)) if result.episodes else []
    return pages.render("notebook.html", **pages.run_values(result), charts=charts)


def plot(result: RunResult) -> "Figure":  # noqa: UP037
    """Regret with its band, in a pyplot figure whose axes can be changed and added to."""
    import_matplotlib_if_backend_is_named()
    from matplotlib import pyplot

    from unspoken.report.drawing import draw

    figure = pyplot.figure()
    if "inline" in pyplot.get_backend():  # Or a notebook would show it twice.
        pyplot.close(figure)
    draw(total_chart(result), figure).set_title(wording.title(result), parse_math=False)
    return figure
