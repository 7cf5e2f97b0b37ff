"""Runs the real `unspoken` command, for the tests that start processes."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

COMMAND = [sys.executable, "-m", "unspoken"]


def unspoken(*arguments, status=0, timeout=180, **options):
    """Run a command to its end, and check its exit status."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=timeout, **options
    )
    assert done.returncode == status, done.stderr
    return done


def summary(*arguments, **options):
    """What a command prints with --json."""
    return json.loads(unspoken(*arguments, "--json", **options).stdout)


@contextmanager
def started(*arguments, prefix=(), **options):
    """Start a command, and make sure that it is gone afterwards."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*prefix, *COMMAND, *map(str, arguments)], **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, timeout=120):
    """Return the first true value of `condition()`."""
    give_up = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < give_up, "waited in vain"
        time.sleep(0.01)
    return value


def role_process(supervisor, role):
    """The process that plays `role` under a running `unspoken run`, or None."""
    for child in psutil.Process(supervisor.pid).children():
        with suppress(psutil.Error):
            if any(argument.endswith(f"/state/{role}") for argument in child.cmdline()):
                return child
    return None
