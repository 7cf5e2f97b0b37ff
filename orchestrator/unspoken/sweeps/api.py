"""Run a sweep, or whatever is missing from one."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from unspoken.checking import shown
from unspoken.description import Mode
from unspoken.folder import RUNS
from unspoken.progress import Bar
from unspoken.result import Result
from unspoken.sources import Given, open_source
from unspoken.sweeps import cluster
from unspoken.sweeps.fingerprints import fingerprint
from unspoken.sweeps.grid import Grid, label, lay_grid, written
from unspoken.sweeps.jobs import Job, Packer, check_jobs
from unspoken.sweeps.parts import missing_parts
from unspoken.sweeps.results import Combination, Sweep, as_csv
from unspoken.sweeps.store import CURVES, PAGE, TABLE, Store
from unspoken.text import counted, dotted, plain
from unspoken_protocol.errors import InputError, RunError
from unspoken_protocol.files import write_text

MOST_COMPARED = 50
"""The page of a larger sweep takes long to draw, so it is left to `unspoken report`."""


def sweep(
    scenario: Given,
    vary: Mapping[str, Iterable[Any]] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str] | bool = False,
    scheduler: "cluster.Scheduler | None" = None,
    workers: int | None = None,
    split: int | None = None,
    in_process: bool = False,
    record: bool = False,
    report: bool = True,
    progress: bool = False,
    **keys: Any,
) -> Sweep:
    """Run every combination of some settings. Arguments not listed here are those of `run`.

    A combination that fails is told of on standard error and in `failures`; the others finish.

    Args:
        vary: The values to try for each dotted key, besides those in the scenario's `[sweep]`.
        out: A new folder, or that of an earlier sweep, whose finished runs are not made again.
            True for one under `runs/` that the same call finds again. Without one, nothing is kept.
        scheduler: A Dask scheduler's address, or a Dask client or cluster. Without one, a cluster
            is started on this machine.
        workers: How many that local cluster has. By default, one for each core.
        split: The most replicas that one worker plays at a time.
        report: Write the page that compares the runs in `out`, if there are at most 50.

    Raises:
        InputError: Some combination cannot be run. None was started.
        RunError: The cluster or the disk failed. `out` has what was finished, as after Ctrl-C.
    """
    _check_options(out, scheduler, workers, split, record)
    fixed = {**keys, **(settings or {})}
    vary = {} if vary is None else vary
    grid = lay_grid(open_source(scenario), vary, fixed)
    mode: Mode = "in-process" if in_process else "processes"
    with tempfile.TemporaryDirectory(prefix="unspoken-") as scratch:
        if out is True:
            place = _usual_place(scenario, grid, vary, [written(fixed), mode, record])
        else:
            place = Path(scratch, "sweep") if out is False else Path(out)
        store, packer = Store(place, grid.source.name), Packer()
        if "seed" not in grid.source.table:
            grid = replace(grid, source=grid.source.overridden({"seed": store.seed}))
        jobs = check_jobs(grid, mode, record, split, Path(scratch), packer)
        with store.held():
            session = _Session(jobs, store, packer, progress)
            if out is False:
                session.play(scheduler, workers)
                return session.so_far(None)
            try:
                session.play(scheduler, workers)
            except BaseException as error:
                if session.begun:
                    with suppress(RunError):  # On a full disk, the first error is the one to tell.
                        _write_up(session.so_far(place), place, report=False)
                    error.add_note(f"the finished runs are in {place}; the same command goes on")
                raise
            return _write_up(session.so_far(place), place, report)


class _Session:
    """One go at whatever a sweep's folder lacks."""

    def __init__(self, jobs: Sequence[Job], store: Store, packer: Packer, progress: bool) -> None:
        self._jobs, self._store, self._packer, self._progress = jobs, store, packer, progress
        self._results: dict[Job, Result] = store.match(jobs)
        self._errors: dict[Job, str] = {}
        self._missing = [job for job in jobs if job not in self._results]
        episodes = sum(
            job.episodes * (len(job.replicas) - sum(map(len, store.parts_of(job))))
            for job in self._missing
        )
        self._bar = Bar(f"sweep of {jobs[0].source.name}", episodes, "episodes", progress)
        self.begun = False
        """Whether the folder has been changed."""

    def play(self, scheduler: "cluster.Scheduler | None", workers: int | None) -> None:
        self._announce()
        if not self._missing:
            self._begin()
            return
        with ExitStack() as stack:
            stack.enter_context(self._bar)
            if scheduler is None:
                workers = cluster.local_workers(self._missing, workers)
                workers = min(workers, len(self._parts(workers)))
                client = stack.enter_context(cluster.local_cluster(workers))
            else:
                client = stack.enter_context(cluster.connected(scheduler))
            from unspoken.sweeps.dispatch import Dispatcher, Task  # This needs Dask.

            dispatcher = Dispatcher(client, self._packer, self._bar)
            dispatcher.try_learners(self._missing)
            self._begin()
            tasks = [Task(job, part) for job, part in self._parts(dispatcher.slots)]
            for task, played in stack.enter_context(closing(dispatcher.play(tasks))):
                if isinstance(played, str):
                    self._errors[task.job] = played
                    self._bar.say(f"failed: {label(task.job.settings) or 'the run'}: {played}")
                elif result := self._store.keep(task.job, task.part, played):
                    self._results[task.job] = result

    def so_far(self, folder: Path | None) -> Sweep:
        results = self._results
        if folder is None:
            results = {job: replace(result, folder=None) for job, result in results.items()}
        every = (Combination(j.settings, results.get(j), self._errors.get(j)) for j in self._jobs)
        return Sweep(tuple(every), folder)

    def _parts(self, slots: int) -> list[tuple[Job, range]]:
        share = slots // len(self._missing)
        return [
            (job, part)
            for job in self._missing
            for part in missing_parts(
                job.replicas, self._store.parts_of(job), job.largest_part, share * job.divisible
            )
        ]

    def _announce(self) -> None:
        if self._progress:
            seeds = {job.source.table["seed"] for job in self._jobs}
            seed = f", seed {min(seeds)}" if len(seeds) == 1 else ""
            done = f", {len(self._results):,} done already" if self._results else ""
            name = plain(self._jobs[0].source.name)
            self._bar.say(f"sweep of {name}{seed}: {counted(len(self._jobs), 'run')}{done}")
        for note in dict.fromkeys(note for job in self._missing for note in job.description.notes):
            self._bar.say(f"note: {plain(note)}")

    def _begin(self) -> None:
        moved = self._store.arrange(complete=not self._missing)
        self.begun = True
        if moved:
            self._bar.say(
                f"note: moved {counted(moved, 'run')} to {self._store.path / 'earlier'}, since "
                "settings, a data file or a learner have changed"
            )


def _check_options(out: object, scheduler: object, workers: Any, split: Any, record: bool) -> None:
    cluster.require_dask()
    for name, value in {"workers": workers, "split": split}.items():
        if value is not None and (type(value) is not int or value < 1):
            raise InputError(f"{name}: must be a whole number, at least 1, not {shown(value)}")
    if workers and scheduler is not None:
        raise InputError("workers is for a cluster on this machine; a scheduler has its own")
    if record and out is False:
        raise InputError("record needs a folder to record into: give `out`")


def _usual_place(scenario: Given, grid: Grid, vary: Mapping[str, Any], options: object) -> Path:
    """A folder named after the command, and not after what its files hold at the moment."""
    source = grid.source
    named = written(source.table) if isinstance(scenario, Mapping) else os.path.relpath(scenario)
    command = [named, written({key: grid.axes[key].values for key, _ in dotted(vary)}), options]
    return RUNS / f"sweep-{source.name[:100]}-{fingerprint(command).digest[:8]}"


def _write_up(done: Sweep, place: Path, report: bool) -> Sweep:
    write_text(place / TABLE, as_csv(done.table()))
    write_text(place / CURVES, as_csv(done.curves()))
    if report and 0 < len(done.results) <= MOST_COMPARED and not (place / PAGE).exists():
        from unspoken.report import write_comparison

        write_comparison(place, place)
    return done
