"""A role's process, when a supervisor on the same machine has started it.

The ticket is the first line of standard input, so that it shows in no file and no command line.
Standard output carries events to the supervisor, one JSON object a line.
"""

import gc
import json
import os
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

from unspoken_runtime.errors import InputError, LearnerError, RunError
from unspoken_runtime.process.standard_streams import protect_stderr
from unspoken_runtime.user_code.import_scope import sole_role


class Parent:
    """The process that started this one. When it goes, however it goes, so does this one."""

    def __init__(self) -> None:
        protect_stderr()
        self._from_parent = os.fdopen(os.dup(0), "rb")
        self._events = os.fdopen(os.dup(1), "w", buffering=1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)  # What a user's code prints goes to standard error.
        sys.stdout = sys.stderr

    def say(self, text: str) -> None:
        self._tell(say=text)

    def progress(self, episodes: int) -> None:
        self._tell(episodes=episodes)

    @sole_role()
    def serve(self, role: Callable[[bytes], object]) -> NoReturn:
        """Play a role with the ticket that the supervisor sends, and exit."""
        gc.freeze()  # Otherwise the exit spends a tenth of a second on what was imported.
        line = self._from_parent.readline()
        threading.Thread(target=self._die_when_orphaned, daemon=True).start()
        status = 0
        try:
            role(line)
            self._tell(done=True)
        except (InputError, RunError) as error:
            self._tell(error=str(error), retry=isinstance(error, LearnerError))
            status = 2 if isinstance(error, InputError) else 1
        finally:
            self._tell(leaving=True)  # A thread of the user's may keep the process from exiting.
        sys.stdout.flush()
        sys.exit(status)

    def _tell(self, **event: object) -> None:
        print(json.dumps(event), file=self._events)

    def _die_when_orphaned(self) -> None:
        os.read(self._from_parent.fileno(), 1)
        os._exit(1)
