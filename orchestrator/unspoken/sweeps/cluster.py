"""Connects to the user's Dask scheduler, or to a cluster that it starts on this machine."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias, cast

from unspoken.memory import available_memory
from unspoken.supervisor import search_path
from unspoken.sweeps.jobs import Job
from unspoken_protocol.errors import InputError, RunError

if TYPE_CHECKING:
    from distributed import Client
    from distributed.deploy.cluster import Cluster

Scheduler: TypeAlias = "str | Client | Cluster"
CLOSING = 15.0
"""Seconds that a local cluster gets to close."""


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
def connected(scheduler: Scheduler) -> Iterator["Client"]:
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
def local_cluster(workers: int) -> Iterator["Client"]:
    # A session of its own keeps the terminal's Ctrl-C away, so that stopping is orderly.
    process = subprocess.Popen(
        [sys.executable, "-P", str(Path(__file__).with_name("local.py")), str(workers)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        env={**os.environ, "PYTHONPATH": search_path()},
    )
    try:
        from unspoken.sweeps.client import SweepClient  # Meanwhile, since Dask takes a second.

        try:
            address, security = pickle.load(cast(IO[bytes], process.stdout))
        except EOFError:
            raise RunError("the local cluster did not start; its error is above") from None
        with closing(SweepClient(address, security)) as client:
            yield client
    finally:
        try:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=CLOSING)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
