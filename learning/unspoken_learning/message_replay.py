"""Recovery for a learner that cannot save its state: keep what it was sent, and send it again."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from unspoken_protocol.codec import Codec
from unspoken_protocol.contract import Briefing
from unspoken_protocol.messages import Step, step_bytes
from unspoken_protocol.transcript import Transcript, read_frames
from unspoken_runtime.arrays import Ints, NamedArrays
from unspoken_runtime.stateful import Stateful

LONGEST_REPLAY = 2**32
"""The most bytes kept for replay. A longer run is told at its start that it cannot recover."""


def can_replay(briefing: Briefing) -> bool:
    return briefing.episodes * briefing.horizon * step_bytes(briefing) <= LONGEST_REPLAY


class Replay(Stateful):
    """Is saved in place of a learner's state: the length of a transcript on the seat's own host."""

    former_names: ClassVar = {"checksum": "moves"}

    def __init__(
        self,
        briefing: Briefing,
        path: Path,
        play: Callable[[Step], Ints | None],
        on_divergence: Callable[[], None],
    ) -> None:
        """`load` calls `play` with every step, then `on_divergence` if the actions differed."""
        self._path, self._play, self._on_divergence = path, play, on_divergence
        self._codec = Codec(briefing)
        self.transcript = Transcript(path)
        self.checksum = 0
        """A checksum of every action so far."""

    def keep(self, step: Step, actions: Ints | None) -> None:
        self.transcript.append(self._codec.encode(step))
        self._add_to_checksum(actions)

    def save(self) -> NamedArrays:
        self.transcript.flush()
        return super().save()

    def load(self, arrays: NamedArrays) -> None:
        super().load(arrays)
        self.transcript.rewind()
        expected, self.checksum = self.checksum, 0
        for step in map(self._codec.decode_to_agent, read_frames(self._path)):
            if isinstance(step, Step):
                self._add_to_checksum(self._play(step))
        if self.checksum != expected:
            self._on_divergence()

    def _add_to_checksum(self, actions: Ints | None) -> None:
        if actions is not None:
            self.checksum = zlib.crc32(actions.tobytes(), self.checksum)
