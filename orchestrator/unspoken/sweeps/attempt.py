"""One attempt at whatever a sweep's folder lacks."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from unspoken.launch.progress import Bar
from unspoken.report.result import Result
from unspoken.sweeps import cluster
from unspoken.sweeps.grid import label
from unspoken.sweeps.jobs import Job, RequestBuilder, Task
from unspoken.sweeps.live_runs import LiveRun, begin_live_run
from unspoken.sweeps.parts import missing_parts
from unspoken.sweeps.results import Combination, Sweep
from unspoken.sweeps.store import Store
from unspoken.sweeps.worker import PartResult
from unspoken.text import counted, plain
from unspoken_runtime.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

WRITERS = 8
"""Runs that are written at once. Each waits for the disk longer than a small run takes to play."""


class Attempt:
    def __init__(
        self, jobs: Sequence[Job], store: Store, builder: RequestBuilder, progress: bool
    ) -> None:
        self._jobs, self._store, self._builder, self._progress = jobs, store, builder, progress
        self._results = store.match(jobs, builder)
        self._errors: dict[Job, str] = {}
        self._missing = [job for job in jobs if job not in self._results]
        self._title = plain(f"sweep of {jobs[0].source.name}")
        episodes = sum(job.episodes * store.missing_replicas(job) for job in self._missing)
        self._bar = Bar(self._title, episodes, "replica-episodes", progress)
        self.begun = False
        """Whether the folder has been changed."""

    def play(self, scheduler: cluster.Scheduler | None, workers: int | None) -> None:
        self._announce()
        if not self._missing:
            self._begin()
            return
        with self._bar, self._cluster(scheduler, workers) as client:
            from unspoken.sweeps.dispatch import Dispatcher  # This needs Dask.

            dispatcher = Dispatcher(client, self._builder, self._bar)
            dispatcher.try_learners(self._missing)
            self._begin()
            tasks = list(self._with_live_runs(self._tasks(dispatcher.slots), scheduler is None))
            with closing(dispatcher.play(tasks)) as arrivals:
                self._store_parts(arrivals)

    def so_far(self, folder: Path | None) -> Sweep:
        results = {job: Result.of(result) for job, result in self._results.items()}
        if folder is None:
            results = {job: replace(result, folder=None) for job, result in results.items()}
        every = (Combination(j.settings, results.get(j), self._errors.get(j)) for j in self._jobs)
        return Sweep(tuple(every), folder)

    def _cluster(
        self, scheduler: cluster.Scheduler | None, workers: int | None
    ) -> AbstractContextManager[Client]:
        if scheduler is not None:
            return cluster.connected(scheduler)
        workers = cluster.local_workers(self._missing, workers)
        return cluster.local_cluster(min(workers, len(self._tasks(workers))), self._missing)

    def _tasks(self, slots: int) -> list[Task]:
        share = slots // len(self._missing)
        return [
            Task(job, part)
            for job in self._missing
            for part in missing_parts(
                job.replicas, self._store.parts_of(job), job.largest_part, share * job.divisible
            )
        ]

    def _with_live_runs(self, tasks: list[Task], local: bool) -> Iterator[Task]:
        """Say where each live run is to be played, or fail one whose calls would be repeated."""
        for task in tasks:
            job, keys = task.job, task.job.source.table["environment"]
            if keys["kind"] != "live":
                yield task
                continue
            folder, wanted = (
                self._store.folder_of(job).absolute(),
                LiveRun(job.description.run, local),
            )
            try:
                live = begin_live_run(folder, wanted, keys.get("repeat_calls", False))
            except InputError as error:
                self._fail(job, str(error))
            else:
                yield replace(task, run=live.run, folder=folder if live.in_folder else None)

    def _fail(self, job: Job, cause: str) -> None:
        self._errors[job] = cause
        self._bar.say(f"failed: {label(job.settings) or 'the run'}: {cause}")

    def _store_parts(self, arrivals: Iterable[tuple[Task, PartResult | str]]) -> None:
        def finish(task: Task, part_result: PartResult) -> None:
            self._results[task.job] = self._store.finish(task, part_result)

        writing: deque[Future[None]] = deque()
        with ThreadPoolExecutor(WRITERS) as writers:
            for task, part_result in arrivals:
                if isinstance(part_result, str):
                    self._fail(task.job, part_result)
                elif len(task.part) < self._store.missing_replicas(task.job):
                    self._store.keep(task.job, task.part, part_result)
                else:
                    writing.append(writers.submit(finish, task, part_result))
                while writing and (writing[0].done() or len(writing) > WRITERS):
                    writing.popleft().result()
        for future in writing:
            future.result()

    def _announce(self) -> None:
        if self._progress:
            seeds = {job.source.table["seed"] for job in self._jobs}
            seed = f", seed {min(seeds)}" if len(seeds) == 1 else ""
            done = f", {len(self._results):,} done already" if self._results else ""
            self._bar.say(f"{self._title}{seed}: {counted(len(self._jobs), 'run')}{done}")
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
