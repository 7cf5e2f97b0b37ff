"""The environment's process in a local run.

The arguments are the folder for its state, the file for the outcome, and the folder to
record into. SIGTERM stops it with the outcome so far. SIGUSR1 is the user's Ctrl-C, passed on: it
stops the run too, and unlike SIGTERM it cuts short a live problem's `close()`.
"""

import signal
import sys
from contextlib import suppress
from pathlib import Path

from unspoken_environment.hosting import host
from unspoken_environment.plan import EnvironmentTicket
from unspoken_protocol.tickets import decode_ticket
from unspoken_runtime.process.child import Parent
from unspoken_runtime.process.interrupts import STOP_SIGNALS, handling, request_stop


class _StoppableParent(Parent):
    """Stops the run at its next report, if a user's code has swallowed the interrupt."""

    _stopping = False

    def stop(self, number: int, _: object) -> None:
        self._stopping = True
        if number == signal.SIGUSR1:
            raise KeyboardInterrupt
        request_stop()

    def progress(self, episodes: int) -> None:
        if self._stopping:
            raise KeyboardInterrupt
        super().progress(episodes)


def play(line: bytes) -> None:
    ticket = decode_ticket(line, EnvironmentTicket, "standard input")
    folder, outcome, record = map(Path, sys.argv[1:])
    with suppress(KeyboardInterrupt), handling([*STOP_SIGNALS, signal.SIGUSR1], parent.stop):
        host(ticket, folder, record if ticket.record else None, parent, lambda o: o.write(outcome))
        return
    sys.exit(128 + signal.SIGTERM)


parent = _StoppableParent()
parent.serve(play)
