"""One role's checkpoints, in a folder on its own host."""

import os
import re
from pathlib import Path

import numpy as np

from unspoken_runtime.arrays import NamedArrays
from unspoken_runtime.errors import InputError
from unspoken_runtime.files import read_arrays, write_arrays, write_text, writing
from unspoken_runtime.stateful import Stateful

FORMAT = 1
SCHEDULED_CRASH = 75
"""The exit status of a role that crashed because the scenario said so."""
_TAG, _REVISION = "_checkpoint", "_revision"
_WAY_OUT = "delete the environment's newest checkpoint to go back to the one before"


class Checkpoints:
    """Keeps the last two, so that every role has the newest that the environment has.

    ROLE.run        names the run that the files below belong to
    ROLE.N.npz      the state after N episodes
    ROLE.N.crashed  the crash scheduled for episode N has happened
    ROLE.replay, ROLE.processes, ROLE.fallbacks, ...   transcripts and journals
    """

    def __init__(self, folder: Path, run: str, role: str, revision: int = 1) -> None:
        """Take the folder for this run, unless it has checkpoints that another run may need.

        `revision` numbers the meaning of the role's state. That of another one is never loaded.
        """
        self.folder = folder
        self._run, self._role, self._revision = run, role, revision
        claim = folder / f"{role}.run"
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            owner = claim.read_bytes() if claim.exists() else None
        if owner == run.encode():
            return
        if owner is not None:
            if self.episodes():
                raise InputError(
                    f"{folder} has the {role}'s checkpoints of another run, as {claim.name} says; "
                    "name another folder, or delete them"
                )
            self.clear()
        write_text(claim, run)

    def episodes(self) -> list[int]:
        """The episodes after which there is a checkpoint, oldest first."""
        return sorted(int(name[1]) for name in self._find(r"{role}\.([1-9][0-9]*)\.npz"))

    def write(self, episode: int, arrays: NamedArrays) -> None:
        marks = {_TAG: np.array(self._tag(episode)), _REVISION: np.array(self._revision)}
        write_arrays(self._path(episode), arrays | marks)
        with writing(self.folder):
            for old in [kept for kept in self.episodes() if kept < episode][:-1]:
                self._path(old).unlink(missing_ok=True)

    def restore(self, episode: int, into: Stateful) -> None:
        path, tag = self._path(episode), self._tag(episode)
        try:
            arrays = read_arrays(path)
            if (found := str(arrays.pop(_TAG, "unlabelled"))) != tag:
                raise InputError(f"{path} belongs elsewhere: it is {found[:200]!r}, not {tag!r}")
        except InputError as error:
            raise InputError(f"{error}; put it back, or {_WAY_OUT}") from error
        if arrays.pop(_REVISION, 1) != self._revision:
            raise InputError(
                f"{path} is from a release in which this role worked differently; delete the "
                "environment's .npz checkpoints, and the run is made again from its seed or its log"
            )
        try:
            into.load(arrays)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} does not hold this role's state ({error!r})") from error

    def clear(self) -> None:
        """Delete this role's state, and nothing else: its ticket may lie in the same folder."""
        self._delete(
            r"[0-9]+\.(npz|crashed)|run|replay|processes|players|fallbacks|intents|release"
        )

    def rewind(self) -> None:
        """Delete the checkpoints and what only they explain, so that the run begins again."""
        self._delete(r"[0-9]+\.npz|replay|fallbacks|release")

    def crash_once(self, episode: int) -> None:
        """Die as abruptly as under `kill -9`, unless an earlier process has done so here."""
        marker = self.folder / f"{self._role}.{episode}.crashed"
        if not marker.exists():
            write_text(marker, "")
            os._exit(SCHEDULED_CRASH)

    def _delete(self, kinds: str) -> None:
        with writing(self.folder):
            for name in self._find(rf"{{role}}\.({kinds})|\.{{role}}\.({kinds})\.part"):
                (self.folder / name[0]).unlink(missing_ok=True)

    def _find(self, pattern: str) -> list[re.Match[str]]:
        matches = re.compile(pattern.format(role=re.escape(self._role))).fullmatch
        return [match for path in self.folder.glob("*") if (match := matches(path.name))]

    def _path(self, episode: int) -> Path:
        return self.folder / f"{self._role}.{episode}.npz"

    def _tag(self, episode: int) -> str:
        return f"format {FORMAT}, run {self._run}, {self._role}, episode {episode}"
