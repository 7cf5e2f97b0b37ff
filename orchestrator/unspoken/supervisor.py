"""Starts the roles as processes on this machine, restarts those that die, and always reaps them."""

import json
import math
import os
import selectors
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, cast

import psutil

from unspoken_protocol.checkpoints import SCHEDULED_CRASH
from unspoken_protocol.errors import InputError, RunError

if TYPE_CHECKING:
    from unspoken_environment.run import Watcher

FROZEN_AFTER = 2.0
"""Seconds for which a process may be stopped before it counts as dead."""
GRACE = 10.0
"""Seconds that the environment gets to write its results once it is told to stop."""


@dataclass(frozen=True)
class Role:
    name: str
    command: list[str]
    """The module to run, and its arguments."""
    ticket: bytes


class _Child:
    """One life of a role's process. `unspoken_protocol.child` is the other end."""

    def __init__(self, role: Role) -> None:
        self.role = role
        # A session of its own keeps the terminal's Ctrl-C away, so that stopping is orderly.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", *role.command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": _search_path()},
        )
        self.lifeline = cast(IO[bytes], self.process.stdin)
        self.events = cast(IO[bytes], self.process.stdout)
        self.unread = b""
        self.error: str | None = None
        self.retry = True
        self._running_at = time.monotonic()

    def hand_ticket(self) -> None:
        with suppress(BrokenPipeError):  # It is dead already, as its events will show.
            self.lifeline.write(self.role.ticket + b"\n")
            self.lifeline.flush()

    def kill_if_frozen(self) -> None:
        with suppress(psutil.Error):
            if psutil.Process(self.process.pid).status() != psutil.STATUS_STOPPED:
                self._running_at = time.monotonic()
            elif time.monotonic() - self._running_at > FROZEN_AFTER:
                self.error = f"the {self.role.name} froze"
                self.process.kill()

    def reap(self, within: float) -> int:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(within)
        self.process.kill()
        with suppress(BrokenPipeError):
            self.lifeline.close()
        self.events.close()
        return self.process.wait()

    def cause_of_death(self) -> str:
        status = self.process.returncode
        if status == SCHEDULED_CRASH:
            return f"the {self.role.name} crashed as scheduled"
        how = f"exited with status {status}"
        if status < 0:
            how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return self.error or f"the {self.role.name} {how}"


class Supervisor:
    """The first role is the environment. The run is over when that one exits with status 0."""

    def __init__(self, roles: list[Role], restarts: int, watcher: "Watcher") -> None:
        """A role is restarted up to `restarts` times while the run gets no further."""
        self._roles, self._restarts, self._watcher = roles, restarts, watcher
        self._children: dict[str, _Child] = {}
        self._selector = selectors.DefaultSelector()
        self._furthest = 0
        self._deaths: dict[str, int] = {}
        self._errors: set[str] = set()
        self._dismissed_at = math.inf
        self._done = False

    def run(self) -> None:
        try:
            self._start_missing()
            checked = time.monotonic()
            while not self._done:
                for key, _ in self._selector.select(0.5):
                    if not self._done and self._children.get(key.data.role.name) is key.data:
                        self._hear(key.data)
                if time.monotonic() - checked > 0.4:
                    checked = time.monotonic()
                    for child in self._children.values():
                        child.kill_if_frozen()
                    if checked > self._dismissed_at + GRACE:  # By an environment that then died.
                        self._start_missing()
        finally:
            self._stop()

    def _start_missing(self) -> None:
        roles = [role for role in self._roles if role.name not in self._children]
        self._dismissed_at = math.inf
        for role in roles:
            child = self._children[role.name] = _Child(role)
            self._selector.register(child.events, selectors.EVENT_READ, child)
        for role in roles:
            self._children[role.name].hand_ticket()

    def _hear(self, child: _Child) -> None:
        heard = os.read(child.events.fileno(), 2**16)
        *lines, child.unread = (child.unread + heard).split(b"\n")
        for event in map(json.loads, lines):
            match event:
                case {"say": text}:
                    self._watcher.say(text)
                case {"episodes": episodes}:
                    self._watcher.progress(episodes)
                    if episodes > self._furthest:
                        self._furthest, self._deaths = episodes, {}
                case {"error": error, "retry": retry}:
                    child.error, child.retry = error, retry
                case {"done": True} if child.role is self._roles[0]:
                    self._done = True
        if not heard:
            self._bury(child)

    def _bury(self, child: _Child) -> None:
        name = child.role.name
        self._selector.unregister(child.events)
        status = self._children.pop(name).reap(GRACE)
        if status == 0 and child.role is not self._roles[0]:
            self._dismissed_at = time.monotonic()  # It was told that the run is over.
            return
        cause = child.cause_of_death()
        if not child.retry or (status == 1 and child.role is self._roles[0]):
            raise InputError(cause) if status == 2 else RunError(cause)
        if status != SCHEDULED_CRASH:
            self._deaths[name] = self._deaths.get(name, 0) + 1
            if self._deaths[name] > self._restarts or (status == 1 and cause in self._errors):
                raise RunError(cause)
            if child.error:
                self._errors.add(cause)
        self._watcher.say(f"{cause.splitlines()[0].rstrip(':')}; starting it again")
        self._start_missing()

    def _stop(self) -> None:
        """Let the environment write what it has, and the agents finish, then kill what is left."""
        try:
            environment = self._children.get(self._roles[0].name)
            if environment and not self._done:
                environment.process.terminate()
                environment.reap(GRACE)
            until = time.monotonic() + (2.0 if self._done else 0.0)
            for child in self._children.values():
                child.reap(max(0.0, until - time.monotonic()))
        finally:
            for child in self._children.values():
                child.reap(0)
            self._selector.close()


def _search_path() -> str:
    """Children import what this process can, such as a learner's module beside a script."""
    return os.pathsep.join(os.path.abspath(entry) for entry in sys.path)  # noqa: PTH100
