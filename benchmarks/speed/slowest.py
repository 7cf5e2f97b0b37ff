"""Every team, kind of problem and command, small and large, to find the slowest."""

import json
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import click

import unspoken
from benchmarks.speed.timing import UNSPOKEN, execute, run_command
from benchmarks.tables import header, rounded, row
from unspoken.problems.builtin import SCENARIOS
from unspoken.scenario.teams import TEAMS

SIZES = ({"replicas": 1, "episodes": 2000}, {"replicas": 1024, "episodes": 1000})
COLUMNS = [f"{size['replicas']:,}, {how}" for size in SIZES for how in ("command", "Python")]


def speeds(scenario: str, **keys: str) -> list[str]:
    """Steps a second: from the command line in processes, and from Python in one process."""
    cells = []
    for size in SIZES:
        called = unspoken.run(scenario, size | keys, seed=1, in_process=True)
        printed = json.loads(execute(run_command(scenario, size | keys)).output)
        cells += [rounded(printed["steps_per_second"]), rounded(called.steps_per_second)]
    return cells


def teams() -> None:
    header("Steps/s by replicas", "Scenario", *COLUMNS)
    for scenario in ("random-table", "random-mdp"):
        for team in TEAMS:
            try:
                row(team, scenario, *speeds(scenario, team=team))
            except unspoken.InputError:  # It is a team for the other kind of problem.
                continue


def problems() -> None:
    header("Steps/s by replicas", *COLUMNS)
    for scenario in SCENARIOS:
        row(scenario, *speeds(scenario))


def interrupt(command: list[str], folder: Path) -> None:
    """Stop a run as Ctrl-C would, once it has a checkpoint."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        while run.poll() is None and not any(folder.glob("state/environment/*.npz")):
            time.sleep(0.01)
        run.send_signal(signal.SIGINT)


def commands() -> None:
    header("Seconds", "run", "run --record", "audit", "resume", "report")
    for replicas, episodes in ((8, 5000), (1024, 20_000)):
        run = run_command("random-table", {"replicas": replicas, "episodes": episodes})
        with tempfile.TemporaryDirectory() as scratch:
            recorded, stopped = Path(scratch, "recorded"), Path(scratch, "stopped")
            interrupt([*run, "--out", str(stopped)], stopped)
            timed = [
                run,
                [*run, "--record", "--out", recorded],
                [*UNSPOKEN, "audit", recorded],
                [*UNSPOKEN, "resume", stopped],
                [*UNSPOKEN, "report", recorded, stopped],
            ]
            cells = [f"{execute(command).seconds:.1f}" for command in timed]
        row(f"{replicas:,} replicas, {episodes:,} rounds", *cells)


PARTS = {"teams": teams, "problems": problems, "commands": commands}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    for part in parts or PARTS:
        PARTS[part]()
