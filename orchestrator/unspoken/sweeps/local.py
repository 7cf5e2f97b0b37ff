"""The process that holds a cluster on this machine: `python local.py WORKERS`.

It is a process of its own because Dask starts workers through `multiprocessing`, which would run
the user's script again in each. It writes the cluster's address and keys to standard output, and
ends with its standard input, so with whoever started it.
"""

import logging
import os
import pickle
import sys
import tempfile

from unspoken_runtime.process.standard_streams import protect_stderr

SETTINGS = {
    # Dask always serves HTTP, with no keys. With no routes, it has nothing to show.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.preload": ["unspoken_runtime.dask_preload"],
    # A run that ends its worker gets one more try.
    "distributed.scheduler.allowed-failures": 1,
    # After Ctrl-Z, a worker that has been silent for long is not lost.
    "distributed.scheduler.worker-ttl": None,
    # A learner may start processes of its own.
    "distributed.worker.daemon": False,
    # These would take the interpreter from a run many times a second.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    # A failure is reported once, by the sweep.
    "logging.distributed": "critical",
}


def serve(workers: int) -> None:
    protect_stderr()
    reply = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a user's code prints goes to standard error.
    with tempfile.TemporaryDirectory(prefix="unspoken-", ignore_cleanup_errors=True) as scratch:
        tempfile.tempdir = os.environ["TMPDIR"] = scratch  # A worker that is killed cannot tidy up.
        import dask.config

        dask.config.set(SETTINGS)
        from distributed import LocalCluster  # It reads some of the settings on import.

        with LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,  # Mutual TLS with fresh keys: other users can reach loopback too.
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        ) as cluster:
            with reply:
                pickle.dump((cluster.scheduler_address, cluster.security), reply)
            os.read(0, 1)


if __name__ == "__main__":
    serve(int(sys.argv[1]))
