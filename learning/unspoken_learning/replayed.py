"""Recovery for a learner that cannot save its state: keep what it was sent, and send it again."""

import zlib
from collections.abc import Callable
from pathlib import Path

from unspoken_learning.contract import BatchLearner
from unspoken_protocol.arrays import Ints, NamedArrays
from unspoken_protocol.briefing import Briefing
from unspoken_protocol.codec import Codec
from unspoken_protocol.messages import Feedback, Step, View
from unspoken_protocol.transcript import Transcript, read_frames

LONGEST_REPLAY = 2**32
"""The most bytes kept for replay. A longer run is told at its start that it cannot recover."""


def can_replay(briefing: Briefing) -> bool:
    return briefing.episodes * briefing.horizon * briefing.step_bytes <= LONGEST_REPLAY


class Replayed(BatchLearner):
    """Its checkpoint is a length of its transcript, which lies on the seat's own host."""

    def __init__(
        self, learner: BatchLearner, briefing: Briefing, path: Path, strayed: Callable[[], None]
    ) -> None:
        """`strayed` is called if a replay does not bring back the moves that were made."""
        self._learner, self._path, self._strayed = learner, path, strayed
        self._codec = Codec(briefing)
        self.transcript = Transcript(path)
        self.moves = 0
        """A checksum of every action so far."""

    def act(self, view: View) -> Ints:
        self.transcript.append(self._codec.encode(Step(0, None, view)))
        return self._act(view)

    def learn(self, feedback: Feedback) -> None:
        self.transcript.append(self._codec.encode(Step(0, feedback, None)))
        self._learner.learn(feedback)

    def save(self) -> NamedArrays:
        self.transcript.flush()
        return super().save()

    def load(self, arrays: NamedArrays) -> None:
        super().load(arrays)
        self.transcript.rewind()
        made, self.moves = self.moves, 0
        for frame in read_frames(self._path):
            match self._codec.decode_to_agent(frame):
                case Step(view=View() as view):
                    self._act(view)
                case Step(feedback=Feedback() as feedback):
                    self._learner.learn(feedback)
        if self.moves != made:
            self._strayed()

    def _act(self, view: View) -> Ints:
        actions = self._learner.act(view)
        self.moves = zlib.crc32(actions.data, self.moves)
        return actions
