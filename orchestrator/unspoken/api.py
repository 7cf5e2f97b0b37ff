"""Run a scenario, finish an interrupted run, or reopen a finished one."""

import os
import shlex
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from unspoken.launch.local import play
from unspoken.launch.memory import processes_of, require_memory
from unspoken.launch.progress import Progress
from unspoken.launch.resume import reopen
from unspoken.report import run_page
from unspoken.report.preloading import preloading
from unspoken.report.result import Result
from unspoken.results.description import Description, Mode, adopt_arrays, describe, storable
from unspoken.results.folder import Folder, new_folder
from unspoken.results.stored_scenario import import_digests, open_scenario
from unspoken.scenario.resolve import RunSpec, resolve
from unspoken.scenario.source import ScenarioLike, expand_user
from unspoken_runtime.errors import InputError, RunError
from unspoken_runtime.process.interrupts import interruptible

type PathLike = str | os.PathLike[str]


@interruptible()
def run(
    scenario: ScenarioLike,
    settings: Mapping[str, Any] | None = None,
    *,
    out: PathLike | bool = False,
    in_process: bool = False,
    record: bool = False,
    report: bool = True,
    progress: bool = False,
    **keys: Any,
) -> Result:
    """Run a scenario: a file, a built-in name, or a dict, whose problem may be NumPy arrays.

    Args:
        settings: Overrides by dotted key, such as `{"feedback.delay": 10}`.
        out: An empty or new folder for the results; True for a new one under `runs/`. Without
            one, nothing is written and the run cannot be resumed.
        in_process: Call the agents in this process, rather than starting one for each role.
        record: Keep what each seat was sent in `out`, for an audit.
        report: Write `report.html` in `out`.
        progress: Show a progress bar on standard error.
        keys: Overrides of top-level keys, such as `episodes=1000` or `follower=MyLearner`.

    Raises:
        InputError: The scenario cannot be run. Nothing was started.
        RunError: The run failed. `out` has the results so far, as it does after Ctrl-C.
    """
    overrides = {**keys, **(settings or {})}
    source = open_scenario(scenario, overrides).overridden(overrides)
    if record and out is False:
        raise InputError("record needs a folder to record into: give `out`")
    mode: Mode = "in-process" if in_process else "processes"
    with tempfile.TemporaryDirectory(prefix="unspoken-") as scratch:
        spec = resolve(source.with_arrays_in(Path(scratch)))
        require_memory(spec.plan, spec.learners, processes_of(spec.plan, mode))
        description = describe(spec, mode, record)
        if out is False:
            return _play(spec, description, None, _RunReporter(spec, description, progress))
        folder = Folder(new_folder(None if out is True else out, source.name))
        source, description = adopt_arrays(spec.source, description, Path(scratch), folder.path)
        description = replace(
            description, imports=import_digests(source.table), folder=str(folder.path.resolve())
        )
    with folder.locked():
        folder.begin(source.table, description)
        reporter = _RunReporter(spec, description, progress, fresh=True)
        return _finish(replace(spec, source=source), description, folder, reporter, report)


@interruptible()
def resume(folder: PathLike, *, progress: bool = False) -> Result:
    """Finish an interrupted run from its last checkpoint, with the result it would have had."""
    place = Folder(expand_user(folder))
    description = place.description()
    if not description.partial:
        return Result.of(place.load())
    if description.mode == "hosts":
        raise InputError(f"{folder} ran on separate hosts: start each role's own command again")
    if not description.resumable:
        raise InputError(f"{folder} cannot be resumed: its run used code that was given in Python")
    with place.locked():
        spec, description = reopen(place)
        require_memory(spec.plan, spec.learners, processes_of(spec.plan, description.mode))
        reporter = _RunReporter(spec, description, progress)
        return _finish(spec, description, place, reporter, report=True)


def load(folder: PathLike) -> Result:
    """Reopen the results in a run's folder, whole or partial."""
    return Result.of(Folder(expand_user(folder)).load())


class _RunReporter(Progress):
    """A run is `fresh` until it, or an earlier attempt at it, has begun to step."""

    def __init__(
        self, spec: RunSpec, description: Description, shown: bool, fresh: bool = False
    ) -> None:
        super().__init__(spec.source.table, description, shown)
        self.fresh = fresh

    def progress(self, done: int) -> None:
        self.fresh = False
        super().progress(done)


def _finish(
    spec: RunSpec, description: Description, folder: Folder, reporter: _RunReporter, report: bool
) -> Result:
    """Play, and write up whatever there is, however the run ends."""
    page = run_page if report else None
    try:
        with preloading(description.mode, report):
            result = _play(spec, description, folder, reporter)
        return Result.of(folder.write_results(result, page))
    except BaseException as error:
        if (
            isinstance(error, InputError) and reporter.fresh
        ):  # Such as a learner that will not load.
            folder.undo_begin()
            raise
        unfinished = True
        with suppress(InputError, RunError):  # There may be no results yet, or no room for them.
            unfinished = folder.write_results(folder.load(), page).partial
            error.add_note(f"the results so far are in {folder.path}")
        if unfinished and description.resumable and not isinstance(error, InputError):
            error.add_note(f"to go on: unspoken resume {shlex.quote(str(folder.path))}")
            if isinstance(error, RunError) and any(":" in n for n in description.learners.values()):
                error.add_note("if you change a learner, start a new run in a new folder instead")
        raise


def _play(
    spec: RunSpec, description: Description, folder: Folder | None, reporter: Progress
) -> Result:
    with reporter:
        outcome = play(spec, description, folder, reporter)
    return Result(storable(spec.source.table), replace(description, partial=False), outcome)
