"""One role's checkpoints, in a folder on its own host."""

import os
from pathlib import Path

import numpy as np

from unspoken_protocol.arrays import NamedArrays
from unspoken_protocol.errors import InputError
from unspoken_protocol.files import read_arrays, write_arrays, write_text
from unspoken_protocol.stateful import Stateful

FORMAT = 1
SCHEDULED_CRASH = 75
"""The exit status of a role that crashed because the scenario said so."""


class Checkpoints:
    """Keeps the last two, so that every role has the newest that the environment has."""

    def __init__(self, folder: Path, run: str, role: str) -> None:
        self.folder = folder
        self._run, self._role = run, role

    def episodes(self) -> list[int]:
        """The episodes after which there is a checkpoint, oldest first."""
        names = (path.name.split(".")[1] for path in self.folder.glob(f"{self._role}.*.npz"))
        return sorted(int(name) for name in names if name.isdecimal())

    def write(self, episode: int, arrays: NamedArrays) -> None:
        write_arrays(self._path(episode), {**arrays, "checkpoint": np.array(self._tag(episode))})
        for old in [kept for kept in self.episodes() if kept < episode][:-1]:
            self._path(old).unlink()

    def restore(self, episode: int, into: Stateful) -> None:
        path = self._path(episode)
        arrays = read_arrays(path)
        found = str(arrays.get("checkpoint"))[:100]
        if found != self._tag(episode):
            raise InputError(
                f'{path} belongs elsewhere: it is "{found}", not "{self._tag(episode)}"'
            )
        try:
            into.load(arrays)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} does not hold this role's state ({error!r})") from error

    def clear(self) -> None:
        """Delete all that a finished run no longer needs."""
        for path in self.folder.glob(f"{self._role}.*"):
            path.unlink()

    def crash_once(self, episode: int) -> None:
        """Die as abruptly as under `kill -9`, unless an earlier process has done so here."""
        marker = self.folder / f"{self._role}.{episode}.crashed"
        if not marker.exists():
            write_text(marker, "")
            os._exit(SCHEDULED_CRASH)

    def _path(self, episode: int) -> Path:
        return self.folder / f"{self._role}.{episode}.npz"

    def _tag(self, episode: int) -> str:
        return f"format {FORMAT}, run {self._run}, {self._role}, episode {episode}"
