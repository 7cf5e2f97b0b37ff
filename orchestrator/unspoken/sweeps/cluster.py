"""Connects to the user's Dask scheduler, or to a cluster that it starts on this machine.

Dask is an optional extra, so the functions that use it import it themselves.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

from unspoken.launch.memory import available_memory
from unspoken.launch.process_groups import (
    pausing_together,
    require_process_groups,
    signal_group,
    signal_on_close,
)
from unspoken.launch.role_process import search_path
from unspoken.launch.supervisor import ANNOUNCE_WAIT_AFTER
from unspoken.sweeps.jobs import Job
from unspoken.sweeps.worker import THREADS
from unspoken_runtime.errors import InputError, RunError
from unspoken_runtime.process.interrupts import announced_wait, stop_requests_deferred

if TYPE_CHECKING:
    from distributed import Client
    from distributed.deploy.cluster import Cluster

type Scheduler = "str | Client | Cluster"
CLOSE_TIMEOUT = 15.0
"""Seconds that a local cluster gets to close."""
_CLOSABLE = ("live", "gym")
"""The kinds of problem that are a user's objects, which may have a `close()`."""


def require_dask() -> None:
    if not (find_spec("distributed") and find_spec("cryptography")):
        raise InputError(
            "sweeps run on Dask, which the extra `cluster` installs: "
            "in unspoken's source folder, run `pip install '.[cluster]'`"
        )


def local_workers(jobs: Sequence[Job], wanted: int | None) -> int:
    """A worker for each core, as far as memory allows. The roles of a run take turns on one."""
    from dask.system import CPU_COUNT

    largest, room = max(jobs, key=lambda job: job.memory), available_memory()
    if largest.memory > room:
        raise InputError(
            f"{largest.source.origin}: this run would need about {largest.memory / 2**30:,.1f} GiB "
            f"of memory, and {room / 2**30:,.1f} GiB is available; make it smaller"
        )
    if wanted:
        return wanted
    if any(job.source.table["environment"]["kind"] == "live" for job in jobs):
        return 1  # Two runs on one real system would spoil each other's measurements.
    return int(min(CPU_COUNT, room // largest.memory))


@contextmanager
def connected(scheduler: Scheduler) -> Iterator[Client]:
    """Dask's own configuration gives the keys for TLS. A client that is given stays open."""
    from distributed import Client

    from unspoken.sweeps.client import SweepClient

    if isinstance(scheduler, Client):
        yield scheduler
        return
    try:
        client = SweepClient(scheduler)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = f"{error} ({error.__cause__})" if error.__cause__ else error
        if "TLS" in str(error):
            cause = f"{cause}\nits keys go under distributed.comm.tls in Dask's configuration"
        kind = RunError if isinstance(error, OSError) else InputError
        raise kind(f"cannot use the scheduler at {scheduler}: {cause}") from None
    with closing(client):
        yield client


@contextmanager
def local_cluster(workers: int, jobs: Sequence[Job] = ()) -> Iterator[Client]:
    """If any of the `jobs` may have a `close()` to call, the cluster outlasts its runs."""
    require_process_groups("a cluster on this machine", "name a Dask scheduler with --scheduler")
    with _cluster_process(workers) as process, pausing_together(lambda: [process.pid]):
        from unspoken.sweeps.client import SweepClient  # Meanwhile, since Dask takes a second.

        try:
            address, security = pickle.load(cast(IO[bytes], process.stdout))
        except EOFError:
            raise RunError("the local cluster did not start; its error is above") from None
        with closing(SweepClient(address, security)) as client:
            try:
                yield client
            finally:
                if any(job.source.table["environment"]["kind"] in _CLOSABLE for job in jobs):
                    _await_runs(client)


@contextmanager
def _cluster_process(workers: int) -> Iterator[subprocess.Popen[bytes]]:
    from dask.system import CPU_COUNT

    threads = str(max(1, CPU_COUNT // workers))
    read_end, write_end = os.pipe()
    with os.fdopen(write_end, "wb"):
        with os.fdopen(read_end, "rb"):
            # A session of its own keeps the terminal's Ctrl-C away, so that stopping is orderly.
            process = subprocess.Popen(
                [sys.executable, "-P", str(Path(__file__).with_name("local.py")), str(workers)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
                pass_fds=[read_end],
                env={THREADS: threads, **os.environ, "PYTHONPATH": search_path()},
            )
            # If this process is killed during a pause, the cluster must wake in order to end.
            signal_on_close(read_end, process.pid, signal.SIGCONT)
        try:
            yield process
        finally:
            try:
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=CLOSE_TIMEOUT)
            finally:
                signal_group(process.pid, signal.SIGKILL)
                process.wait()


def _await_runs(client: Client) -> None:
    """Wait for cancelled runs to end. Closing the cluster would kill them within seconds."""
    waiting = "waiting for the runs under way to stop; Ctrl-C kills them"
    with stop_requests_deferred(), announced_wait(waiting, ANNOUNCE_WAIT_AFTER):
        try:
            while client.status == "running" and _is_playing(client):
                time.sleep(0.05)
        except KeyboardInterrupt:
            print("the runs under way are killed, so any close() is cut short", file=sys.stderr)
            raise


def _is_playing(client: Client) -> bool:
    with suppress(OSError):  # The cluster has gone, and its runs with it.
        busy = client.run(lambda dask_worker: bool(dask_worker.active_keys), on_error="ignore")
        return any(busy.values())
    return False
