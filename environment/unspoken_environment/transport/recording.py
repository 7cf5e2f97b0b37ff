"""Keeps what each seat was sent, and the actions taken from it, for an audit."""

import math
from collections.abc import Sequence
from pathlib import Path

from unspoken_environment.agents import Agents, AgentsWrapper
from unspoken_protocol.codec import Codec
from unspoken_protocol.messages import Reply, Save, Step
from unspoken_protocol.seats import Seat
from unspoken_protocol.transcript import Transcript
from unspoken_runtime.arrays import Ints
from unspoken_runtime.stateful import Stateful


def transcript_file(folder: Path, seat: str) -> Path:
    return folder / f"{seat}.transcript"


class Recording(Stateful):
    """`<seat>.transcript` has each Step and Save once, and a Reply after each view met in time."""

    def __init__(self, folder: Path, seats: Sequence[Seat]) -> None:
        self._codecs = [Codec(seat.briefing) for seat in seats]
        self.transcripts = [Transcript(transcript_file(folder, seat.name)) for seat in seats]

    def keep(self, seat: int, message: Step | Save | Reply) -> None:
        self.transcripts[seat].append(self._codecs[seat].encode(message))

    def flush(self) -> None:
        for transcript in self.transcripts:
            transcript.flush()


class Recorded(AgentsWrapper):
    def __init__(self, agents: Agents, recording: Recording) -> None:
        super().__init__(agents)
        self._recording = recording
        self._sent: dict[int, int] = {}

    def start(self, episode: int, numbers: list[int]) -> None:
        super().start(episode, numbers)
        for transcript in self._recording.transcripts:
            transcript.rewind()

    def send(self, seat: int, message: Step | Save) -> None:
        self._sent[seat] = message.number
        self._recording.keep(seat, message)
        super().send(seat, message)

    def receive(self, seat: int, deadline: float = math.inf) -> Ints | None:
        actions = super().receive(seat, deadline)
        if actions is not None:
            self._recording.keep(seat, Reply(self._sent[seat], 0, actions))
        return actions
