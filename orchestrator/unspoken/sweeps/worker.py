"""What a Dask worker does with a part of a run. It needs none of the user's files.

Dask is an optional extra, so the functions that use it import it themselves.
"""

import os
import pickle
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from unspoken.launch.local import load_learners, play
from unspoken.launch.memory import processes_of, require_memory
from unspoken.results.description import Description, installed_versions
from unspoken.results.folder import Folder
from unspoken.scenario.imports import Modules, importable
from unspoken.scenario.resolve import RunSpec
from unspoken_environment.outcome import Outcome
from unspoken_runtime.errors import InputError, RunError
from unspoken_runtime.process.standard_streams import drop_failed_writes, protect_stderr

if TYPE_CHECKING:
    from distributed import Worker

REPORT_EVERY = 1.0
"""Seconds between a part's reports of its progress."""
THREADS = "NUMBA_NUM_THREADS"
"""The variable that gives a worker's compiled loop more threads than one."""


@dataclass(frozen=True)
class PartRequest:
    """All that a worker needs. The problem's arrays and the learners' text are in `spec`."""

    spec: bytes
    """Pickled apart, since only a worker that has the `modules` can unpickle a user's class."""
    description: Description
    modules: Modules
    searched: tuple[Path, ...]
    """The sender's search path and working folder."""
    folder: Path | None
    """A live run's own folder, if the worker is on the sender's machine."""


@dataclass(frozen=True)
class PartResult:
    outcome: Outcome
    versions: dict[str, str]
    """The versions that are installed on the worker."""
    files: dict[Path, tuple[int, bytes]]
    """The mode and content of transcripts, tickets and journals, by their place in the folder."""


def try_loading(request: PartRequest) -> None:
    """Raise InputError if a learner cannot be imported, or does not take its settings."""
    with _opened(request) as (spec, _):
        load_learners(spec)


def play_part(request: PartRequest, topic: str) -> PartResult:
    """Play, and publish the progress as Dask events under that topic."""
    from distributed import get_worker

    description = request.description
    with _opened(request) as (spec, scratch):
        # What this worker itself takes is already missing from the memory that is available.
        require_memory(spec.plan, spec.learners, processes_of(spec.plan, description.mode) - 1)
        reporter, keys = _WorkerReporter(get_worker(), topic), spec.scenario.environment
        if request.folder:
            with Folder(request.folder).locked():
                outcome = play(spec, description, Folder(request.folder), reporter)
            return PartResult(outcome, installed_versions(), {})
        if keys["kind"] == "live" and not keys.get("repeat_calls"):
            _begin_once(f"{topic}-{description.run}")
        place = scratch / "run"
        folder = Folder(place) if description.record or description.depends_on else None
        outcome = play(spec, description, folder, reporter, int(os.getenv(THREADS, "1")))
        files = {
            file.relative_to(place): (file.stat().st_mode & 0o777, file.read_bytes())
            for file in place.glob("*/**/*")
            if file.is_file()
        }
    return PartResult(outcome, installed_versions(), files)


def _begin_once(name: str) -> None:
    """Dask plays a lost worker's part again, which would repeat a live problem's calls."""
    from distributed import Event, get_client

    begun = Event(name, client=get_client())
    if begun.is_set():
        raise RunError(
            "its worker was lost, and a live run is not begun again unasked, "
            "since its calls would be made twice"
        )
    begun.set()


@contextmanager
def _opened(request: PartRequest) -> Iterator[tuple[RunSpec, Path]]:
    protect_stderr()
    drop_failed_writes(sys.__stdout__)  # A worker's standard output is only a log.
    here, wanted = installed_versions()["unspoken"], request.description.versions["unspoken"]
    if here != wanted:
        raise RunError(f"a worker has unspoken {here}; install {wanted} on every machine")
    with (
        tempfile.TemporaryDirectory(prefix="unspoken-") as scratch,
        importable(request.modules, request.searched, Path(scratch, "modules")),
    ):
        try:
            spec = pickle.loads(request.spec)
        except ImportError as error:
            raise InputError(f"a worker cannot load the code given in Python: {error}") from None
        yield spec, Path(scratch)


class _WorkerReporter:
    """Sends a run's remarks and progress to the sweep, and stops the run if it is cancelled."""

    def __init__(self, worker: Worker, topic: str) -> None:
        self._worker, self._topic, self._key = worker, topic, worker.get_current_task()
        self._report_at = time.monotonic() + REPORT_EVERY

    def say(self, text: str) -> None:
        self._worker.log_event(self._topic, (self._key, text))

    def progress(self, episodes: int) -> None:
        from distributed import Reschedule, Status

        # Dask cannot stop a thread.
        if self._worker.status in (Status.closing, Status.closed):
            raise Reschedule
        if self._worker.state.tasks[self._key].state == "cancelled":
            raise RunError("the sweep no longer wants this run")
        if time.monotonic() > self._report_at:
            self._report_at = time.monotonic() + REPORT_EVERY
            self._worker.log_event(self._topic, (self._key, episodes))
