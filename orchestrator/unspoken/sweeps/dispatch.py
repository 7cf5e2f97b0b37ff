"""Submits the parts of runs to Dask, and collects their results. Dask does the scheduling."""

import secrets
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

import dask.config
from distributed import Client, Future, KilledWorker

from unspoken.launch.progress import Bar
from unspoken.sweeps.grid import label
from unspoken.sweeps.jobs import Job, RequestBuilder, Task
from unspoken.sweeps.worker import PartRequest, PartResult, play_part, try_loading
from unspoken_runtime.errors import InputError, RunError

AHEAD, AHEAD_BYTES = 256, 2**28
"""So many parts, or so many bytes of them, may wait at the scheduler for a worker."""
COUNT_EVERY = 5.0
"""Seconds between two counts of the workers."""
_LOST = "the connection to the scheduler was lost"


@dataclass
class _SubmittedTask:
    task: Task
    future: Future[Any]
    size: int
    alone: bool
    episodes: int = 0
    """The episodes that its replicas have played so far, in total."""


class Dispatcher:
    def __init__(self, client: Client, builder: RequestBuilder, bar: Bar) -> None:
        self._client, self._builder, self._bar = client, builder, bar
        self._topic = f"unspoken-{secrets.token_hex(8)}"
        self._events: SimpleQueue[tuple[str, Future[Any] | int | str]] = SimpleQueue()
        self._waiting: deque[Task] = deque()
        self._to_retry_alone: deque[Task] = deque()
        self._sent: dict[str, _SubmittedTask] = {}
        self._failed: set[Job] = set()
        self._episodes = self._bytes = 0
        self._count_at = 0.0
        self.slots = 1
        """How many parts the cluster can play at once."""
        self._count_workers()

    def try_learners(self, jobs: Iterable[Job]) -> None:
        """Load each learner of the user's once, on a worker, and raise InputError if one fails."""
        for job in {job.users_code: job for job in jobs if job.users_code}.values():
            future = self._submit(try_loading, self._builder.request(Task(job, job.replicas[:1])))
            error = self._error_of(future)
            if isinstance(
                error, InputError
            ):  # Anything else will fail its run, and be reported then.
                raise InputError(f"{job.source.origin}: {error}")

    def play(self, tasks: Iterable[Task]) -> Generator[tuple[Task, PartResult | str]]:
        """Yield each part's result as it arrives, or why it failed, which ends its whole job."""
        self._waiting.extend(tasks)
        self._client.subscribe_topic(self._topic, lambda event: self._events.put(tuple(event[1])))
        try:
            while self._waiting or self._to_retry_alone or self._sent:
                while self._has_room() and self._events.empty():
                    yield from self._send()
                yield from self._receive()
                self._bar.progress(self._episodes)
                self._count_workers()
        finally:
            if self._client.status == "running":
                self._client.cancel([sent.future for sent in self._sent.values()])
                self._client.unsubscribe_topic(self._topic)

    def _has_room(self) -> bool:
        if not self._waiting:
            return bool(self._to_retry_alone) and not self._sent
        ahead = len(self._sent) - 2 * self.slots
        return ahead < 0 or (ahead < AHEAD and self._bytes < AHEAD_BYTES)

    def _send(self) -> Iterator[tuple[Task, str]]:
        alone = not self._waiting
        task = (self._waiting or self._to_retry_alone).popleft()
        if task.job in self._failed:
            self._episodes += task.episodes
            return
        try:
            request = self._builder.request(task)
        except InputError as error:
            yield self._fail(task, str(error))
            return
        future = self._submit(play_part, request, self._topic)
        self._sent[key := str(future.key)] = _SubmittedTask(task, future, len(request.spec), alone)
        self._bytes += len(request.spec)
        future.add_done_callback(lambda done: self._events.put((key, done)))

    def _receive(self) -> Iterator[tuple[Task, PartResult | str]]:
        try:
            key, event = self._events.get(timeout=1.0 if self._sent else 0.0)
        except Empty:
            return
        if (sent := self._sent.get(key)) is None:
            return
        task = sent.task
        if isinstance(event, str):
            self._bar.say(f"{label(task.job.settings) or task.job.source.name}: {event}")
        elif isinstance(event, int):
            self._advance(sent, event * len(task.part))
        else:
            error = self._error_of(event)
            self._drop(key)
            if error is None:
                yield task, self._result_of(event)
            elif isinstance(error, KilledWorker) and not sent.alone:
                # Dask blames all that a worker had been given, so each gets a try on its own.
                self._episodes -= task.episodes
                self._to_retry_alone.append(task)
            else:
                yield self._fail(task, _cause(error))

    def _submit(
        self, function: Callable[..., Any], request: PartRequest, *more: str
    ) -> Future[Any]:
        self._require_scheduler()
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            future: Future[Any] = self._client.submit(function, request, *more, pure=False)
        return future

    def _error_of(self, future: Future[Any]) -> BaseException | None:
        """Wait for a future and return its error, if any.

        One that we still want is cancelled only when Dask has lost its scheduler.
        """
        with suppress(CancelledError):
            error: BaseException | None = (
                None if future.status == "finished" else future.exception()
            )
            if not future.cancelled():
                return error
        raise RunError(_LOST)

    def _result_of(self, future: Future[Any]) -> PartResult:
        try:
            part_result: PartResult = future.result()
        except CancelledError, OSError:
            raise RunError(_LOST) from None
        return part_result

    def _advance(self, sent: _SubmittedTask, episodes: int) -> None:
        self._episodes += episodes - sent.episodes
        sent.episodes = episodes

    def _drop(self, key: str) -> None:
        sent = self._sent.pop(key)
        self._advance(sent, sent.task.episodes)
        self._bytes -= sent.size

    def _fail(self, task: Task, cause: str) -> tuple[Task, str]:
        self._failed.add(task.job)
        for key, sent in list(self._sent.items()):
            if sent.task.job is task.job:
                self._drop(key)
                sent.future.cancel()
        return task, cause

    def _count_workers(self) -> None:
        if time.monotonic() < self._count_at:
            return
        self._count_at = time.monotonic() + COUNT_EVERY
        self._require_scheduler()
        try:
            threads = sum(self._client.nthreads().values())
        except OSError:
            raise RunError(_LOST) from None
        if not threads and self.slots:
            self._bar.say("the scheduler has no workers; waiting for one")
        self.slots = threads

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise RunError(_LOST)


def _cause(error: BaseException) -> str:
    if isinstance(error, KilledWorker):
        return "each worker that played it died; it may have run out of memory, or crashed Python"
    if isinstance(error, InputError | RunError):
        return str(error)
    return f"a worker failed: {type(error).__name__}: {error}"
