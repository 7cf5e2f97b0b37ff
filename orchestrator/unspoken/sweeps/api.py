"""Run a sweep, or whatever is missing from one."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from unspoken.report import write_comparison
from unspoken.results.description import Mode
from unspoken.results.folder import RUNS
from unspoken.results.stored_scenario import open_scenario
from unspoken.scenario.source import ScenarioLike, expand_user
from unspoken.sweeps import cluster
from unspoken.sweeps.attempt import Attempt
from unspoken.sweeps.fingerprints import fingerprint
from unspoken.sweeps.grid import Grid, build_grid, written
from unspoken.sweeps.jobs import RequestBuilder, check_jobs
from unspoken.sweeps.results import Sweep, as_csv
from unspoken.sweeps.store import CURVES, PAGE, TABLE, Store
from unspoken.text import dotted
from unspoken.validation import shown
from unspoken_runtime.errors import InputError, RunError
from unspoken_runtime.files import write_text
from unspoken_runtime.process.interrupts import interruptible

MOST_COMPARED = 50
"""The page of a larger sweep takes long to draw, so it is left to `unspoken report`."""


@interruptible()
def sweep(
    scenario: ScenarioLike,
    vary: Mapping[str, Iterable[Any]] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | bool = False,
    scheduler: cluster.Scheduler | None = None,
    workers: int | None = None,
    split: int | None = None,
    in_process: bool | None = None,
    record: bool = False,
    report: bool = True,
    progress: bool = False,
    **keys: Any,
) -> Sweep:
    """Run every combination of some settings. Arguments not listed here are those of `run`.

    A combination that fails is reported on standard error and in `failures`; the others finish.

    Args:
        vary: The values to try for each dotted key, besides those in the scenario's `[sweep]`.
        out: A new folder, or that of an earlier sweep, whose finished runs are not made again.
            True for one under `runs/` that the same call finds again. Without one, nothing is kept.
        scheduler: A Dask scheduler's address, or a Dask client or cluster. Without one, a cluster
            is started on this machine.
        workers: How many that local cluster has. By default, one for each core.
        split: The most replicas that one worker plays at a time.
        in_process: True plays every run within its worker, and False as separate processes. By
            default a run takes the compiled loop if its result is sure to be the same there.
        report: Write the page that compares the runs in `out`, if there are at most 50.

    Raises:
        InputError: Some combination cannot be run. None was started.
        RunError: The cluster or the disk failed. `out` has what was finished, as after Ctrl-C.
    """
    _check_options(out, scheduler, workers, split, record)
    fixed = {**keys, **(settings or {})}
    vary = {} if vary is None else vary
    if not isinstance(vary, Mapping):
        raise InputError('vary: must be a dict of lists, such as {"team": ["default", "paper"]}')
    grid = build_grid(open_scenario(scenario, {**fixed, **vary}), vary, fixed)
    mode: Mode = "in-process" if in_process else "processes"
    with tempfile.TemporaryDirectory(prefix="unspoken-") as scratch:
        if out is True:
            place = _usual_place(scenario, grid, vary, [written(fixed), mode, record])
        else:
            place = Path(scratch, "sweep") if out is False else expand_user(out)
        store, builder = Store(place, grid.source.name), RequestBuilder()
        if "seed" not in grid.source.table:
            grid = replace(grid, source=grid.source.overridden({"seed": store.seed}))
        jobs = check_jobs(grid, in_process, record, split, Path(scratch), builder)
        with store.locked():
            attempt = Attempt(jobs, store, builder, progress)
            if out is False:
                attempt.play(scheduler, workers)
                return attempt.so_far(None)
            try:
                attempt.play(scheduler, workers)
            except BaseException as error:
                if attempt.begun:
                    with suppress(RunError):  # On a full disk, the first error is the one to show.
                        _write_results(attempt.so_far(place), place, report=False)
                    error.add_note(f"the finished runs are in {place}; the same command goes on")
                raise
            return _write_results(attempt.so_far(place), place, report)


def _check_options(out: object, scheduler: object, workers: Any, split: Any, record: bool) -> None:
    cluster.require_dask()
    for name, value in {"workers": workers, "split": split}.items():
        if value is not None and (type(value) is not int or value < 1):
            raise InputError(f"{name}: must be a whole number, at least 1, not {shown(value)}")
    if workers and scheduler is not None:
        raise InputError("workers is for a cluster on this machine; a scheduler has its own")
    if record and out is False:
        raise InputError("record needs a folder to record into: give `out`")


def _usual_place(
    scenario: ScenarioLike, grid: Grid, vary: Mapping[str, Any], options: object
) -> Path:
    """A folder named after the command, and not after what its files hold at the moment."""
    source = grid.source
    named = written(source.table) if isinstance(scenario, Mapping) else os.path.relpath(scenario)
    command = [named, written({key: grid.axes[key].values for key, _ in dotted(vary)}), options]
    return RUNS / f"sweep-{source.name[:100]}-{fingerprint(command).digest[:8]}"


def _write_results(done: Sweep, place: Path, report: bool) -> Sweep:
    write_text(place / TABLE, as_csv(done.table()))
    write_text(place / CURVES, as_csv(done.curves()))
    if report and 0 < len(done.results) <= MOST_COMPARED and not (place / PAGE).exists():
        write_comparison(place, place)
    return done
