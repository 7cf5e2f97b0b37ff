"""`unspoken sweep`."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from unspoken.cli import options
from unspoken.cli.printing import print_line, stdout_reserved
from unspoken_runtime.errors import InputError, RunError

if TYPE_CHECKING:
    from unspoken.sweeps import Combination, Sweep

MOST_PRINTED = 50
COUNT = click.IntRange(min=1)


@click.command()
@click.argument("scenario")
@click.option("--vary", multiple=True, metavar="A.B=V1,V2", help="The values to try for a key.")
@options.overrides
@click.option(
    "--out",
    type=options.PATH,
    help="Folder for the results.  [default: one under runs/ that this command finds again]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Use this Dask scheduler, not this machine.")
@click.option("--workers", type=COUNT, help="On this machine.  [default: one for each core]")
@click.option(
    "--split", type=COUNT, metavar="REPLICAS", help="The most that a worker plays at once."
)
@click.option(
    "--in-process/--processes",
    default=None,
    help="Call the agents with no sockets, or start a process for each.  "
    "[default: in process where the result is sure to be the same]",
)
@options.record
@options.as_json
def sweep(
    scenario: str,
    vary: tuple[str, ...],
    settings: dict[str, Any],
    out: Path | None,
    as_json: bool,
    **how: Any,
) -> None:
    """Run every combination of some settings, over cores or a cluster.

    The same command again does only what is missing.
    """
    from unspoken import sweeps
    from unspoken.sweeps.grid import parse_values

    axes = {}
    for key, text in map(options.assignment, vary):
        if key in axes:
            raise InputError(f"{key} is varied twice; give all its values as --vary {key}=V1,V2")
        axes[key] = parse_values(key, text)
    with stdout_reserved():
        done = sweeps.sweep(scenario, axes, settings, out=out or True, progress=True, **how)
    if as_json:
        print(json.dumps(done.summary()))
    else:
        _print_sweep(done)
    if done.failures:
        raise RunError(
            f"{len(done.failures):,} of {len(done):,} combinations failed; "
            "the same command tries them again"
        )


def _print_sweep(done: Sweep) -> None:
    from unspoken.sweeps.grid import label
    from unspoken.sweeps.store import CURVES, PAGE, TABLE

    rows = [(label(one.settings), _finding(one)) for one in done.combinations[:MOST_PRINTED]]
    width = max(len(name) for name, _ in rows)
    for name, finding in rows:
        print_line(f"{name:<{width}}  {finding}".strip())
    if len(done) > len(rows):
        print_line(f"and {len(done) - len(rows):,} more")
    folder = done.folder or Path()
    print_line(f"tables  {folder / TABLE} and {CURVES}")
    if (folder / PAGE).exists():
        print_line(f"report  {folder / PAGE}")
    elif done.results:
        print_line(f"report  {shlex.join(['unspoken', 'report', str(folder)])}")


def _finding(combination: Combination) -> str:
    from unspoken.results.wording import estimate

    if (result := combination.result) is None:
        return "failed"
    name, totals = result.headline
    found = [f"{name} {estimate(totals)}"]
    if result.follower_regret is not None:
        found.append(f"follower's regret {estimate(result.follower_regret)}")
    if result.description.breaks_silence:
        found.append("not a silent team")
    if result.team_changes.keys() - combination.settings.keys():  # The line's label has the rest.
        found.append(f"played by {result.played_by}")
    return ", ".join(found)
