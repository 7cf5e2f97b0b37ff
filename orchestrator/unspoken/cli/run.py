"""`unspoken run` and `unspoken resume`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from unspoken.cli import options
from unspoken.cli.printing import print_result, stdout_reserved

DEMO = "needle"
DEMO_TEAMS = ("default", "paper", "uninflated")
DEMO_SIZE = {"episodes": 8000, "environment.rows": 4, "environment.hay": 0.0}
"""A needle table that is small enough for the teams' regrets to differ within seconds."""


@click.command()
@click.argument("scenario", required=False)
@options.overrides
@options.out
@options.in_process
@options.record
@options.as_json
def run(
    scenario: str | None, settings: dict[str, Any], out: Path | None, as_json: bool, **how: Any
) -> None:
    """Run a scenario file or a built-in one; with neither, the demo."""
    from unspoken import api

    if scenario is None and not as_json and "team" not in settings:
        _demo(settings, out, how)
        return
    with stdout_reserved():
        result = api.run(scenario or DEMO, settings, out=out or True, progress=True, **how)
    print_result(result, as_json)


@click.command()
@click.argument("folder", metavar="DIR", type=options.PATH)
@options.as_json
def resume(folder: Path, as_json: bool) -> None:
    """Finish an interrupted run."""
    from unspoken import api

    with stdout_reserved():
        result = api.resume(folder, progress=True)
    print_result(result, as_json)


def _demo(settings: dict[str, Any], out: Path | None, how: dict[str, Any]) -> None:
    """Three teams with one seed, to show why the leader's bonus must be inflated."""
    from unspoken import api
    from unspoken.report import write_comparison
    from unspoken.results.folder import new_folder
    from unspoken.scenario.resolve import fresh_seed, resolve
    from unspoken.scenario.source import open_source

    settings = {"seed": fresh_seed(), **DEMO_SIZE, **settings}
    for team in DEMO_TEAMS:  # Bad settings are refused before anything is made.
        resolve(open_source(DEMO).overridden({**settings, "team": team}))
    folder, results = new_folder(out, "demo"), []
    for team in DEMO_TEAMS:
        try:
            result = api.run(
                DEMO, settings, team=team, out=folder / team, report=False, progress=True, **how
            )
        finally:
            with suppress(OSError):  # Left empty, it would bar the corrected command from `out`.
                (folder / team).rmdir()
        print_result(replace(result, folder=None), as_json=False)
        results.append(result)

    print(f"Open {write_comparison(results, folder)} to see why the bonus must be inflated.")
