"""Counts the processes that each role has had."""

import secrets
from collections import Counter
from pathlib import Path

from unspoken_environment.journal import Journal


class Restarts:
    """Counts this process as one of the environment's. With a `folder`, the count outlives it."""

    def __init__(self, folder: Path | None) -> None:
        self._journal = Journal(folder and folder / "environment.processes")
        self._processes = set(self._journal.read(tuple[str, str]))
        self.add("environment", secrets.token_hex(8))

    def add(self, role: str, token: str) -> None:
        """Note a role's process, by the token that is new for each."""
        if (role, token) not in self._processes:
            self._processes.add((role, token))
            self._journal.append([role, token])

    def by_role(self) -> dict[str, int]:
        processes = Counter(role for role, _ in self._processes)
        return {role: count - 1 for role, count in sorted(processes.items())}
