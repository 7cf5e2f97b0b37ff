"""Starts one role's process, hands it its ticket, reads its events, and reaps it."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, cast

import psutil

from unspoken.launch.process_groups import (
    signal_group,
    signal_on_close,
)
from unspoken_runtime.checkpoints import SCHEDULED_CRASH
from unspoken_runtime.errors import RunError
from unspoken_runtime.user_code.import_scope import callers_path

FROZEN_AFTER = 2.0
"""Seconds for which a process may be stopped before it counts as dead."""
LONGEST_CHECK_INTERVAL = 0.5
"""Seconds. A longer gap between two checks of a process means that the whole run was paused."""
EXIT_TIMEOUT = 2.0
"""Seconds that a process gets to exit after its last event."""


@dataclass(frozen=True)
class Role:
    name: str
    command: list[str]
    """The module to run, and its arguments."""
    ticket: bytes
    before_restart: Callable[[], None] = lambda: None
    """Raises RunError if the role must not be started again."""


class RoleProcess:
    """A role's process, from its start to its exit. A restart makes a new one.

    `unspoken_runtime.process.child` is the other end of its pipes.
    """

    def __init__(self, role: Role) -> None:
        self.role = role
        # Nothing is sent on this pipe. If this process dies, the pipe closes and kills the child.
        read_end, write_end = os.pipe()
        self._kill_pipe = os.fdopen(write_end, "wb")
        # A session of its own keeps the terminal's Ctrl-C away, so that stopping is orderly.
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", *role.command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
                pass_fds=[read_end],
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": search_path()},
            )
            signal_on_close(read_end, self.process.pid, signal.SIGKILL)
        except OSError as error:
            raise RunError(f"cannot start the {role.name}: {error.strerror}") from None
        finally:
            os.close(read_end)
        self.events = cast(IO[bytes], self.process.stdout)
        os.set_blocking(self.events.fileno(), False)
        self.error: str | None = None
        self.done = self.exiting = self._frozen = False
        self.retry = True
        self._stdin = cast(IO[bytes], self.process.stdin)
        self._unread = b""
        self._checked_at, self._stopped_for = time.monotonic(), 0.0
        # A ticket can be larger than a pipe, and the child may freeze before it has read it all.
        self._ticket_writer = threading.Thread(target=self._write_ticket, daemon=True)
        self._ticket_writer.start()

    def read(self) -> list[dict[str, Any]] | None:
        """Return the events that have come, or None if no more can."""
        ended = self.process.poll() is not None  # Its own children may hold the pipe open.
        data = self.events.read()
        if not data:
            return None if ended or data is not None else []
        *lines, self._unread = (self._unread + data).split(b"\n")
        events = list(map(json.loads, lines))
        self.exiting |= any("leaving" in event for event in events)
        return events

    def kill_if_frozen(self) -> None:
        before, self._checked_at = self._checked_at, time.monotonic()
        self._stopped_for += min(self._checked_at - before, LONGEST_CHECK_INTERVAL)
        with suppress(psutil.Error):
            if psutil.Process(self.process.pid).status() != psutil.STATUS_STOPPED:
                self._stopped_for = 0.0
            elif self._stopped_for > FROZEN_AFTER:
                self._frozen = True
                self.process.kill()

    def reap(self, within: float) -> int:
        """Wait `within` seconds for the process to exit, then kill it and all that it started."""
        if not self.events.closed:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(within)
            signal_group(self.process.pid, signal.SIGKILL)
            self._ticket_writer.join(EXIT_TIMEOUT)
            for pipe in (self._stdin, self._kill_pipe, self.events):
                pipe.close()
        return self.process.wait()

    def cause_of_death(self) -> str:
        status = self.process.returncode
        if status == SCHEDULED_CRASH:
            return f"the {self.role.name} crashed as scheduled"
        how = f"exited with status {status}"
        if self._frozen:
            how = "froze"
        elif status < 0:
            how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return self.error or f"the {self.role.name} {how}"

    def _write_ticket(self) -> None:
        rest = memoryview(self.role.ticket + b"\n")
        with suppress(OSError, ValueError):  # It is dead already, as its events will show.
            while rest:
                rest = rest[self._stdin.write(rest) :]


def search_path() -> str:
    """Children import what this process can, such as a learner's module beside a script."""
    return os.pathsep.join(os.path.abspath(entry) for entry in callers_path())  # noqa: PTH100
