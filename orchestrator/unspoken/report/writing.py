"""Writes the report that `unspoken report` asks for: a page, and its figures as files."""

import itertools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from unspoken.report.comparisons import curve_charts, follower_charts, key_charts, spread_chart
from unspoken.report.entries import Entry, Given, entry_of, find_runs, listed, told_apart
from unspoken.report.pages import Section, command_line, render, run_sections, run_values
from unspoken.report.ranking import Measure, Standing, ranked, ranking_numbers
from unspoken.report.saving import FORMATS, Destination
from unspoken.results.run_result import RunResult
from unspoken.scenario.teams import TEAMS
from unspoken.text import clipped, counted, plain, setting
from unspoken_runtime.errors import InputError
from unspoken_runtime.files import write_text

_FOLLOWERS = (
    "In a general-sum game, the regret above is the leader's. This is the follower's, in its own "
    "reward, against its best response to each of the leader's actions."
)


def write(runs: Given | Iterable[Given], out: str | os.PathLike[str] | None) -> Path:
    missing: list[str] = []
    results = find_runs(given := listed(runs), missing)
    if (first := next(results, None)) is None:
        raise InputError("\n".join(["there are no results to report on", *missing[:3]]))
    entries = told_apart([entry_of(result) for result in itertools.chain([first], results)])
    measure = Measure.common_to(entries)
    standings = ranked(entries, measure)
    place = Destination.at(out)

    begun = [standing for standing in standings if standing.entry.episodes]
    spread = [spread_chart(begun, measure)] if begun else []
    if len(entries) == 1:
        template, values = "run.html", run_values(first)
        sections = [*run_sections(first), Section("How the replicas differ", spread)]
    else:
        template, values = "comparison.html", _comparison_values(entries, standings, measure)
        curves = curve_charts([e for e in entries if e.episodes], measure) if begun else []
        sections = [
            Section("Over time", list(curves)),
            Section("At the end", [*key_charts(entries, measure), *spread]),
            Section("The follower's own regret", list(follower_charts(entries)), _FOLLOWERS),
        ]

    folders = [source.folder if isinstance(source, RunResult) else source for source in given]
    stored = [folder for folder in folders if folder is not None]
    command = command_line("report", *stored, "--out", place.out) if stored == folders else ""
    charts = [chart for section in sections for chart in (*section.charts, *section.panels)]
    legible = place.save_figures(charts, plain(command))
    place.save_numbers("ranking", ranking_numbers(standings))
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
    entries: Sequence[Entry], standings: Sequence[Standing], measure: Measure
) -> dict[str, Any]:
    first = entries[0]
    shared = {
        key: setting(value)
        for key, value in first.settings.items()
        if all(entry.settings.get(key) == value for entry in entries)
    }
    on = f" on {clipped(shared['scenario'], 100)}" if "scenario" in shared else ""
    sizes = [
        counted(first.settings[f"{n}s"], n) for n in ("episode", "replica") if f"{n}s" in shared
    ]
    seed = [f"seed {shared['seed']}"] if "seed" in shared else []
    varied = [f"varying {', '.join(first.varied)}"] if first.varied else []
    return {
        "title": f"{counted(len(entries), 'run')}{on}",
        "extent": ", ".join(sizes + seed + varied),
        "word": measure.word,
        "standings": standings,
        "problems": len({entry.problem for entry in entries}),
        "teams": _teams(entries),
        "general_sum": any(standing.follower_regret for standing in standings),
        "setup": shared,
        "reruns": [
            command_line("run", entry.folder / "scenario.toml")
            for entry in entries
            if entry.folder and entry.repeatable
        ],
    }


def _teams(entries: Sequence[Entry]) -> dict[str, str]:
    """What each team is. Its usual description is given only where some run leaves it as it is."""
    teams = {}
    for name in dict.fromkeys(entry.team for entry in entries):
        runs = [entry for entry in entries if entry.team == name]
        own, changed = runs[0].settings["team"], sum(bool(run.team_changes) for run in runs)
        if changed == len(runs):
            teams[name] = f'Not the plain "{own}" team: its learners or their settings are changed'
        elif own in TEAMS:
            some = f". Its learners or their settings are changed in {counted(changed, 'run')}"
            teams[name] = TEAMS[own].about + some * bool(changed)
    return teams
