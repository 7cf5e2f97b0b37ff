"""Which learners really played each seat. Across hosts, a ticket only says which one should."""

from pathlib import Path

from unspoken_environment.journal import Journal

EXTERNAL = "external"
"""Stands for an agent that names no learner, such as one in another language."""
LONGEST_NAME = 500


class Players:
    """Outlives the environment's process, unless it has no `folder`."""

    def __init__(self, folder: Path | None, run: str) -> None:
        self._run = run
        self._journal = Journal(folder and folder / "environment.players")
        self._entries: list[tuple[str, str, str]] = self._journal.read(tuple[str, str, str])

    def add(self, seat: str, learner: str | None) -> None:
        """Note that an action of this learner was played. The name is the agent's own word."""
        name = "".join(filter(str.isprintable, (learner or "")[:LONGEST_NAME])) or EXTERNAL
        if (entry := (self._run, seat, name)) not in self._entries:
            self._entries.append(entry)
            self._journal.append(entry)

    def of(self, seat: str) -> list[str]:
        """The seat's learners, in the order in which they first played."""
        return [name for *place, name in self._entries if place == [self._run, seat]]
