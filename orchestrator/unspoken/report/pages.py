"""Puts charts and tables together into pages."""

import functools
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from unspoken import text
from unspoken.report.chart import Chart
from unspoken.report.curves import run_curves
from unspoken.report.heat_maps import MOST_PANELS, table_maps, timelines
from unspoken.report.inline import chart_svg, sample_svg
from unspoken.results import wording
from unspoken.results.run_result import RunResult


@dataclass(frozen=True)
class PageSection:
    title: str
    charts: Sequence[Chart]
    about: str = ""
    panels: Sequence[Chart] = ()
    """Small charts that share the key of the last large one."""


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def run_sections(result: RunResult) -> list[PageSection]:
    if not result.episodes:
        return []
    leader, *below = timelines(result)
    about = (
        "Each column is a stretch of episodes, over all replicas. The small panels show what was "
        f"chosen under each of the leader's actions, for the {MOST_PANELS} busiest at most. "
        "The best choice is outlined, where it is known."
    )
    return [
        PageSection("How well the team learnt", list(run_curves(result))),
        PageSection("What the team played", list(table_maps(result))),
        PageSection("How the team found its way", [leader], about, below),
    ]


def run_values(result: RunResult) -> dict[str, Any]:
    """All that the template `run.html` needs but its sections."""
    description = result.description
    conditions = dict(wording.conditions(result))
    quiet = {"injected": "nothing", "retransmissions": "none", "restarts": "none"}
    versions = description.releases
    return {
        "title": wording.title(result),
        "extent": wording.extent(result),
        "cautions": wording.cautions(result),
        "findings": dict(wording.findings(result)),
        "notes": result.notes,
        "repeatable": description.resumable,
        "conditions": quiet | conditions,
        "setup": {key: text.setting(value) for key, value in text.dotted(result.scenario_as_played)}
        | {"team": text.setting(result.team)}
        | {"learners": text.setting(description.learners)}
        | {"mode": description.mode, "versions": versions},
    }


def command_line(*words: str | Path) -> str:
    """A command for a POSIX shell. No path in it can pass for an option."""
    safe = (f"./{w}" if isinstance(w, Path) and str(w).startswith("-") else str(w) for w in words)
    return shlex.join(["unspoken", *safe])


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "svg": chart_svg,
        "sample": sample_svg,
        "number": text.number,
        "span": text.span,
        "percent": text.percent,
        "clipped": text.clipped,
    }
    return environment
