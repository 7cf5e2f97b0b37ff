"""Keeps a process running for each role: restarts those that die, and stops all."""

import math
import selectors
import signal
import sys
import time
from collections import Counter

from unspoken.launch.process_groups import (
    pausing_together,
    require_process_groups,
)
from unspoken.launch.role_process import EXIT_TIMEOUT, Role, RoleProcess
from unspoken_environment.progress import Reporter
from unspoken_runtime.checkpoints import SCHEDULED_CRASH
from unspoken_runtime.errors import InputError, RunError
from unspoken_runtime.process.interrupts import StopRequest, announced_wait, stop_requests_deferred

ENVIRONMENT_EXIT_TIMEOUT = 10.0
"""Seconds that the environment gets to exit once it has failed, and closed its problem."""
ANNOUNCE_WAIT_AFTER = 5.0
"""Seconds after which the user is told that the environment has yet to stop."""


class Supervisor:
    """The first role is the environment. The run is over when it reports that it is done."""

    def __init__(self, roles: list[Role], restarts: int, reporter: Reporter) -> None:
        """A role is restarted up to `restarts` times while the run gets no further."""
        require_supervision()
        self._roles, self._restarts, self._reporter = roles, restarts, reporter
        self._children: dict[str, RoleProcess] = {}
        self._selector = selectors.DefaultSelector()
        self._most_episodes = 0
        self._deaths: Counter[str] = Counter()
        self._errors: set[str] = set()
        self._restart_at = math.inf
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
            to_read = [key.data for key, _ in self._selector.select(0.25)]
            if time.monotonic() > check_at:
                check_at, to_read = time.monotonic() + 0.2, list(self._children.values())
                for child in to_read:
                    child.kill_if_frozen()
            for child in to_read:
                if not self._done:
                    self._handle_events(child)
            if not self._done and time.monotonic() > self._restart_at:
                self._start_missing()

    def _start_missing(self) -> None:
        self._restart_at = math.inf
        for role in self._roles:
            if role.name not in self._children:
                child = self._children[role.name] = RoleProcess(role)
                self._selector.register(child.events, selectors.EVENT_READ, child)

    def _handle_events(self, child: RoleProcess) -> None:
        events = child.read()
        for event in events or ():
            match event:
                case {"say": text}:
                    self._reporter.say(text)
                case {"episodes": episodes}:
                    self._reporter.progress(episodes)
                    if episodes > self._most_episodes:
                        self._most_episodes, self._deaths = episodes, Counter()
                case {"error": error, "retry": retry}:
                    child.error, child.retry = error, retry
                    events = None  # A thread of the user's may keep the process from exiting.
                case {"done": True}:
                    child.done = True
                    self._done = child.role is self._roles[0]
        if events is None and not self._done:
            self._handle_exit(child)

    def _handle_exit(self, child: RoleProcess) -> None:
        name, is_environment = child.role.name, child.role is self._roles[0]
        self._selector.unregister(child.events)
        status = child.reap(ENVIRONMENT_EXIT_TIMEOUT if is_environment else EXIT_TIMEOUT)
        del self._children[name]
        # The environment has ended this agent's run, but needs it again if it dies itself now.
        if child.done:
            self._restart_at = time.monotonic() + EXIT_TIMEOUT
            return
        cause = child.cause_of_death()
        if not child.retry or (status == 1 and is_environment):
            raise InputError(cause) if status == 2 else RunError(cause)
        self._deaths[name] += status != SCHEDULED_CRASH
        if not self._restarts or self._deaths[name] > self._restarts or cause in self._errors:
            raise RunError(cause)
        if child.error:  # An error names its step, so the same error twice will keep recurring.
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
            until = time.monotonic() + (EXIT_TIMEOUT if self._done else 0.0)
            for child in self._children.values():
                child.reap(max(0.0, until - time.monotonic()))
        finally:
            for child in self._children.values():
                child.reap(0)
            self._selector.close()

    def _stop_environment(self, child: RoleProcess, request: int) -> None:
        """Wait with no limit, since a live problem may be in a call or in its `close()`."""
        name = child.role.name
        child.process.send_signal(request)
        child.process.send_signal(signal.SIGCONT)
        try:
            with announced_wait(
                f"waiting for the {name} to stop; Ctrl-C kills it", ANNOUNCE_WAIT_AFTER
            ):
                self._await_exit(child, math.inf)
        except KeyboardInterrupt:
            child.process.send_signal(signal.SIGUSR1)
            self._await_exit(child, EXIT_TIMEOUT)
            raise
        finally:
            killed = (None, -signal.SIGKILL)
            if not child.exiting and child.process.poll() in killed:
                print(f"the {name} was killed, so any close() was cut short", file=sys.stderr)
        child.reap(EXIT_TIMEOUT)

    def _await_exit(self, child: RoleProcess, within: float) -> None:
        """The reporter is not called, since an exception in it may be what stopped the run."""
        until = time.monotonic() + within
        while not (child.exiting or child.events.closed) and time.monotonic() < until:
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
