"""Recovery for a learner that cannot save its state: keep what it was sent, and send it again."""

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

    def __init__(self, learner: BatchLearner, briefing: Briefing, path: Path) -> None:
        self._learner, self._path = learner, path
        self._codec = Codec(briefing)
        self.transcript = Transcript(path)

    def act(self, view: View) -> Ints:
        self.transcript.append(self._codec.encode(Step(0, None, view)))
        return self._learner.act(view)

    def learn(self, feedback: Feedback) -> None:
        self.transcript.append(self._codec.encode(Step(0, feedback, None)))
        self._learner.learn(feedback)

    def save(self) -> NamedArrays:
        self.transcript.flush()
        return super().save()

    def load(self, arrays: NamedArrays) -> None:
        super().load(arrays)
        self.transcript.rewind()
        for frame in read_frames(self._path):
            match self._codec.decode_to_agent(frame):
                case Step(view=View() as view):
                    self._learner.act(view)
                case Step(feedback=Feedback() as feedback):
                    self._learner.learn(feedback)
