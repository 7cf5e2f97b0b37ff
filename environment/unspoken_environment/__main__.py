"""The environment's process in a local run.

The arguments are the folder for its state, the file for the outcome, and the folder to
record into. SIGTERM stops it with the outcome so far.
"""

import signal
import sys
from contextlib import suppress
from pathlib import Path

from unspoken_environment.hosting import host
from unspoken_environment.plan import EnvironmentTicket
from unspoken_protocol.child import Parent


def play(ticket: EnvironmentTicket) -> None:
    folder, outcome, record = map(Path, sys.argv[1:])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        host(ticket, folder, record if ticket.record else None, parent, lambda o: o.write(outcome))
        return
    sys.exit(128 + signal.SIGTERM)


parent = Parent()
parent.serve(EnvironmentTicket, play)
