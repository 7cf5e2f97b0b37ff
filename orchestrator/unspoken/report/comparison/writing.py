"""Writes the report that `unspoken report` asks for: a page, and its figures as files."""

import itertools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from unspoken.report.comparison.charts import (
    curve_charts,
    follower_charts,
    key_charts,
    spread_chart,
)
from unspoken.report.comparison.ranking import Measure, RankedRun, rank_runs, ranking_numbers
from unspoken.report.comparison.runs import (
    ComparedRun,
    RunsLike,
    compared_run,
    find_runs,
    labelled,
    listed,
)
from unspoken.report.comparison.saving import FORMATS, Destination
from unspoken.report.pages import PageSection, command_line, render, run_sections, run_values
from unspoken.results.run_result import RunResult
from unspoken.scenario.teams import TEAMS
from unspoken.text import clipped, counted, plain, setting
from unspoken_runtime.errors import InputError
from unspoken_runtime.files import write_text

_FOLLOWERS = (
    "In a general-sum game, the regret above is the leader's. This is the follower's, in its own "
    "reward, against its best response to each of the leader's actions."
)


def write(sources: RunsLike | Iterable[RunsLike], out: str | os.PathLike[str] | None) -> Path:
    missing: list[str] = []
    results = find_runs(given := listed(sources), missing)
    if (first := next(results, None)) is None:
        raise InputError("\n".join(["there are no results to report on", *missing[:3]]))
    runs = labelled([compared_run(result) for result in itertools.chain([first], results)])
    measure = Measure.common_to(runs)
    ranking = rank_runs(runs, measure)
    place = Destination.at(out)

    begun = [ranked for ranked in ranking if ranked.run.episodes]
    spread = [spread_chart(begun, measure)] if begun else []
    if len(runs) == 1:
        template, values = "run.html", run_values(first)
        sections = [*run_sections(first), PageSection("How the replicas differ", spread)]
    else:
        template, values = "comparison.html", _comparison_values(runs, ranking, measure)
        curves = curve_charts([e for e in runs if e.episodes], measure) if begun else []
        sections = [
            PageSection("Over time", list(curves)),
            PageSection("At the end", [*key_charts(runs, measure), *spread]),
            PageSection("The follower's own regret", list(follower_charts(runs)), _FOLLOWERS),
        ]

    folders = [source.folder if isinstance(source, RunResult) else source for source in given]
    stored = [folder for folder in folders if folder is not None]
    command = command_line("report", *stored, "--out", place.out) if stored == folders else ""
    charts = [chart for section in sections for chart in (*section.charts, *section.panels)]
    legible = place.save_figures(charts, plain(command))
    place.save_numbers("ranking", ranking_numbers(ranking))
    files = {
        "folder": place.figures.name,
        "formats": FORMATS,
        "command": command,
        "legible": legible,
    }
    write_text(
        place.page, render(template, **values, sections=sections, files=files, missing=missing)
    )
    return place.page


def _comparison_values(
    runs: Sequence[ComparedRun], ranking: Sequence[RankedRun], measure: Measure
) -> dict[str, Any]:
    first = runs[0]
    shared = {
        key: setting(value)
        for key, value in first.settings.items()
        if all(run.settings.get(key) == value for run in runs)
    }
    on = f" on {clipped(shared['scenario'], 100)}" if "scenario" in shared else ""
    sizes = [
        counted(first.settings[f"{n}s"], n) for n in ("episode", "replica") if f"{n}s" in shared
    ]
    seed = [f"seed {shared['seed']}"] if "seed" in shared else []
    varied = [f"varying {', '.join(first.varied)}"] if first.varied else []
    return {
        "title": f"{counted(len(runs), 'run')}{on}",
        "extent": ", ".join(sizes + seed + varied),
        "word": measure.word,
        "ranking": ranking,
        "problems": len({run.problem for run in runs}),
        "teams": _teams(runs),
        "general_sum": any(ranked.follower_regret for ranked in ranking),
        "setup": shared,
        "reruns": [
            command_line("run", run.folder / "scenario.toml")
            for run in runs
            if run.folder and run.repeatable
        ],
    }


def _teams(runs: Sequence[ComparedRun]) -> dict[str, str]:
    """What each team is. Its usual description is given only where some run leaves it as it is."""
    teams = {}
    for name in dict.fromkeys(run.team for run in runs):
        members = [run for run in runs if run.team == name]
        own, changed = members[0].settings["team"], sum(bool(run.team_changes) for run in members)
        if changed == len(members):
            teams[name] = f'Not the plain "{own}" team: its learners or their settings are changed'
        elif own in TEAMS:
            some = f". Its learners or their settings are changed in {counted(changed, 'run')}"
            teams[name] = TEAMS[own].about + some * bool(changed)
    return teams
