"""Starts the roles as processes on this machine, restarts those that die, and reaps them all."""

import json
import math
import os
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, cast

import psutil

from unspoken.launch.process_groups import (
    pausing_together,
    require_process_groups,
    signal_group,
    signal_on_close,
)
from unspoken_environment.progress import Reporter
from unspoken_runtime.checkpoints import SCHEDULED_CRASH
from unspoken_runtime.errors import InputError, RunError
from unspoken_runtime.process.interrupts import StopRequest, announced_wait, stop_requests_deferred
from unspoken_runtime.user_code.import_scope import callers_path

FROZEN_AFTER = 2.0
"""Seconds for which a process may be stopped before it counts as dead."""
LONGEST_LOOK = 0.5
"""A longer gap between two looks at a process means that the whole run stood still."""
GRACE = 10.0
"""Seconds that the environment gets to exit once it has failed, and closed its problem."""
LONG_STOP = 5.0
"""Seconds after which the user is told that the environment has yet to stop."""
LEAVING = 2.0
"""Seconds that a process gets to exit once it has said its last."""


@dataclass(frozen=True)
class Role:
    name: str
    command: list[str]
    """The module to run, and its arguments."""
    ticket: bytes
    before_restart: Callable[[], None] = lambda: None
    """Raises RunError if the role must not be started again."""


class _Child:
    """One life of a role's process. `unspoken_runtime.process.child` is the other end."""

    def __init__(self, role: Role) -> None:
        self.role = role
        tripwire, held = os.pipe()
        self._held = os.fdopen(held, "wb")
        # A session of its own keeps the terminal's Ctrl-C away, so that stopping is orderly.
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", *role.command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
                pass_fds=[tripwire],
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": search_path()},
            )
            signal_on_close(tripwire, self.process.pid, signal.SIGKILL)
        except OSError as error:
            raise RunError(f"cannot start the {role.name}: {error.strerror}") from None
        finally:
            os.close(tripwire)
        self.events = cast(IO[bytes], self.process.stdout)
        os.set_blocking(self.events.fileno(), False)
        self.error: str | None = None
        self.done = self.leaving = self._frozen = False
        self.retry = True
        self._lifeline = cast(IO[bytes], self.process.stdin)
        self._unread = b""
        self._looked_at, self._stopped_for = time.monotonic(), 0.0
        # A ticket can be larger than a pipe, and the child may freeze before it has read it all.
        self._postman = threading.Thread(target=self._hand_ticket, daemon=True)
        self._postman.start()

    def read(self) -> list[dict[str, Any]] | None:
        """Return the events that have come, or None if no more can."""
        ended = self.process.poll() is not None  # Its own children may hold the pipe open.
        heard = self.events.read()
        if not heard:
            return None if ended or heard is not None else []
        *lines, self._unread = (self._unread + heard).split(b"\n")
        events = list(map(json.loads, lines))
        self.leaving |= any("leaving" in event for event in events)
        return events

    def kill_if_frozen(self) -> None:
        before, self._looked_at = self._looked_at, time.monotonic()
        self._stopped_for += min(self._looked_at - before, LONGEST_LOOK)
        with suppress(psutil.Error):
            if psutil.Process(self.process.pid).status() != psutil.STATUS_STOPPED:
                self._stopped_for = 0.0
            elif self._stopped_for > FROZEN_AFTER:
                self._frozen = True
                self.process.kill()

    def reap(self, within: float) -> int:
        """Wait so long for the process to exit, then kill it and whatever it has started."""
        if not self.events.closed:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(within)
            signal_group(self.process.pid, signal.SIGKILL)
            self._postman.join(LEAVING)
            for pipe in (self._lifeline, self._held, self.events):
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

    def _hand_ticket(self) -> None:
        rest = memoryview(self.role.ticket + b"\n")
        with suppress(OSError, ValueError):  # It is dead already, as its events will show.
            while rest:
                rest = rest[self._lifeline.write(rest) :]


class Supervisor:
    """The first role is the environment. The run is over when that one says that it is done."""

    def __init__(self, roles: list[Role], restarts: int, reporter: Reporter) -> None:
        """A role is restarted up to `restarts` times while the run gets no further."""
        require_supervision()
        self._roles, self._restarts, self._reporter = roles, restarts, reporter
        self._children: dict[str, _Child] = {}
        self._selector = selectors.DefaultSelector()
        self._furthest = 0
        self._deaths: Counter[str] = Counter()
        self._errors: set[str] = set()
        self._recall_at = math.inf
        self._done = False

    def run(self) -> None:
        with pausing_together(lambda: [child.process.pid for child in self._children.values()]):
            ctrl_c = False
            try:
                self._supervise()
            except KeyboardInterrupt as interrupt:
                ctrl_c = not isinstance(interrupt, StopRequest)
                raise
            finally:
                with stop_requests_deferred():
                    self._stop(signal.SIGUSR1 if ctrl_c else signal.SIGTERM)

    def _supervise(self) -> None:
        self._start_missing()
        check_at = 0.0
        while not self._done:
            speaking = [key.data for key, _ in self._selector.select(0.25)]
            if time.monotonic() > check_at:
                check_at, speaking = time.monotonic() + 0.2, list(self._children.values())
                for child in speaking:
                    child.kill_if_frozen()
            for child in speaking:
                if not self._done:
                    self._hear(child)
            if not self._done and time.monotonic() > self._recall_at:
                self._start_missing()

    def _start_missing(self) -> None:
        self._recall_at = math.inf
        for role in self._roles:
            if role.name not in self._children:
                child = self._children[role.name] = _Child(role)
                self._selector.register(child.events, selectors.EVENT_READ, child)

    def _hear(self, child: _Child) -> None:
        events = child.read()
        for event in events or ():
            match event:
                case {"say": text}:
                    self._reporter.say(text)
                case {"episodes": episodes}:
                    self._reporter.progress(episodes)
                    if episodes > self._furthest:
                        self._furthest, self._deaths = episodes, Counter()
                case {"error": error, "retry": retry}:
                    child.error, child.retry = error, retry
                    events = None  # A thread of the user's may keep the process from exiting.
                case {"done": True}:
                    child.done = True
                    self._done = child.role is self._roles[0]
        if events is None and not self._done:
            self._bury(child)

    def _bury(self, child: _Child) -> None:
        name, is_environment = child.role.name, child.role is self._roles[0]
        self._selector.unregister(child.events)
        status = child.reap(GRACE if is_environment else LEAVING)
        del self._children[name]
        if child.done:  # The environment let it go. If that one then dies, it is needed again.
            self._recall_at = time.monotonic() + LEAVING
            return
        cause = child.cause_of_death()
        if not child.retry or (status == 1 and is_environment):
            raise InputError(cause) if status == 2 else RunError(cause)
        self._deaths[name] += status != SCHEDULED_CRASH
        if not self._restarts or self._deaths[name] > self._restarts or cause in self._errors:
            raise RunError(cause)
        if child.error:  # It names its step, so the same one again is no accident.
            self._errors.add(cause)
        child.role.before_restart()
        self._reporter.say(f"{cause.splitlines()[0].rstrip(':')}; starting it again")
        self._start_missing()

    def _stop(self, request: int) -> None:
        """Let the environment write what it has, and the agents finish, then kill what is left."""
        try:
            environment = self._children.get(self._roles[0].name)
            if environment and not self._done:
                self._stop_environment(environment, request)
            until = time.monotonic() + (LEAVING if self._done else 0.0)
            for child in self._children.values():
                child.reap(max(0.0, until - time.monotonic()))
        finally:
            for child in self._children.values():
                child.reap(0)
            self._selector.close()

    def _stop_environment(self, child: _Child, request: int) -> None:
        """Wait with no limit, since a live problem may be in a call or in its `close()`."""
        name = child.role.name
        child.process.send_signal(request)
        child.process.send_signal(signal.SIGCONT)
        try:
            with announced_wait(f"waiting for the {name} to stop; Ctrl-C kills it", LONG_STOP):
                self._await_leaving(child, math.inf)
        except KeyboardInterrupt:
            child.process.send_signal(signal.SIGUSR1)
            self._await_leaving(child, LEAVING)
            raise
        finally:
            killed = (None, -signal.SIGKILL)
            if not child.leaving and child.process.poll() in killed:
                print(f"the {name} was killed, so any close() was cut short", file=sys.stderr)
        child.reap(LEAVING)

    def _await_leaving(self, child: _Child, within: float) -> None:
        """The watcher hears nothing more, since it may be what has stopped the run."""
        until = time.monotonic() + within
        while not (child.leaving or child.events.closed) and time.monotonic() < until:
            if (events := child.read()) is None:
                return
            for event in events:
                if "error" in event:  # Such as a `close()` that failed.
                    print(event["error"], file=sys.stderr)
            child.kill_if_frozen()
            time.sleep(0.01)


def require_supervision() -> None:
    require_process_groups(
        "a process for each role", "run with --in-process, or in Python with in_process=True"
    )


def search_path() -> str:
    """Children import what this process can, such as a learner's module beside a script."""
    return os.pathsep.join(os.path.abspath(entry) for entry in callers_path())  # noqa: PTH100
