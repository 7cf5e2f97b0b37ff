"""Turns one seat's messages into msgpack and back, and checks all that it reads.

Arrays travel as raw little-endian bytes. Their width, and which of them are left out, follow from
the seat's briefing alone, so the size of a message says nothing that its fields do not.
"""

from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from unspoken_protocol.contract import MISSED, Briefing, Feedback, View
from unspoken_protocol.messages import (
    SESSIONS,
    End,
    Failure,
    Hello,
    Refusal,
    Reply,
    Save,
    Start,
    Step,
    ToAgent,
    ToEnvironment,
    integer_width,
)
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.errors import ProtocolError
from unspoken_runtime.kernels import kernel


class _View(msgspec.Struct, array_like=True):
    episode: int
    stage: int
    state: bytes | None
    earlier_actions: list[bytes]


class _Feedback(msgspec.Struct, array_like=True):
    released: int
    stage: int
    pieces: int
    replica: bytes | None
    delay: bytes | None
    state: bytes | None
    earlier_actions: list[bytes]
    action: bytes
    score: bytes
    next_state: bytes | None


class _Step(msgspec.Struct, array_like=True, tag="step"):
    number: int
    feedback: _Feedback | None
    view: _View | None


class _Reply(msgspec.Struct, array_like=True, tag="reply"):
    number: int
    session: int
    actions: bytes | None


_encode = msgspec.msgpack.Encoder().encode
_to_agent = msgspec.msgpack.Decoder(Start | _Step | Save | Refusal | End)
_to_environment = msgspec.msgpack.Decoder(Hello | _Reply | Failure)
_SESSION_AT = {"hello": 3, "reply": 2}
"""The place of the session in each message from an agent that has one."""


class Codec:
    """The encoding of one seat's link, in both directions."""

    def __init__(self, briefing: Briefing) -> None:
        self._briefing = briefing
        self._punctual = briefing.punctual
        self._everyone = np.arange(briefing.replicas)
        self._zeros = np.zeros(briefing.replicas, np.int64)
        self._action = _Column("action", briefing.actions)
        self._state = _Column("state", briefing.states)
        self._replica = _Column("replica", briefing.replicas)
        self._delay = _Column("delay", briefing.max_delay + 1)
        self._earlier = [
            _Column("earlier action", size, MISSED if briefing.misses and level == 0 else 0)
            for level, size in enumerate(briefing.above)
        ]
        self._score = np.dtype("u1" if briefing.binary else "<f8")

    def encode(self, message: ToAgent | ToEnvironment) -> bytes:
        if isinstance(message, Step):
            feedback = self._pack_feedback(message.feedback) if message.feedback else None
            view = self._pack_view(message.view) if message.view else None
            return _encode(_Step(message.number, feedback, view))
        if isinstance(message, Reply):
            actions = None if message.actions is None else self._action.pack(message.actions)
            return _encode(_Reply(message.number, message.session, actions))
        return _encode(message)

    def decode_to_agent(self, frame: bytes) -> ToAgent:
        """Read what the environment sent, or raise `ProtocolError`."""
        message: Start | _Step | Save | Refusal | End = _decode(_to_agent, frame)
        if not isinstance(message, _Step):
            return message
        feedback = self._unpack_feedback(message.feedback) if message.feedback else None
        view = self._unpack_view(message.view) if message.view else None
        return Step(message.number, feedback, view)

    def decode_to_environment(self, frame: bytes) -> ToEnvironment:
        """Read what the agent sent, or raise `ProtocolError`."""
        try:
            message: Hello | _Reply | Failure = _decode(_to_environment, frame)
        except ProtocolError:
            message = _decode(_to_environment, _with_integer_session(frame))
        if not isinstance(message, _Reply):
            return message
        data, replicas = message.actions, self._briefing.replicas
        actions = None if data is None else self._action.unpack(data, replicas)
        return Reply(message.number, message.session, actions)

    def _pack_view(self, view: View) -> _View:
        earlier = self._pack_earlier(view.earlier_actions)
        return _View(view.episode, view.stage, self._pack_state(view.state), earlier)

    def _unpack_view(self, view: _View) -> View:
        self._check_time(view.episode, view.stage)
        count = self._briefing.replicas
        earlier = self._unpack_earlier(view.earlier_actions, count)
        return View(view.episode, view.stage, self._unpack_state(view.state, count), earlier)

    def _pack_feedback(self, feedback: Feedback) -> _Feedback:
        return _Feedback(
            feedback.released,
            feedback.stage,
            len(feedback.action),
            None if self._punctual else self._replica.pack(feedback.replica),
            None if self._punctual else self._delay.pack(feedback.delay),
            self._pack_state(feedback.state),
            self._pack_earlier(feedback.earlier_actions),
            self._action.pack(feedback.action),
            feedback.score.astype(self._score).tobytes(),
            self._pack_state(feedback.next_state),
        )

    def _unpack_feedback(self, feedback: _Feedback) -> Feedback:
        self._check_time(feedback.released, feedback.stage)
        count = self._briefing.replicas if self._punctual else feedback.pieces
        score = self._unpack_score(feedback.score, count)  # First: its length vouches for `count`.
        return Feedback(
            feedback.released,
            feedback.stage,
            self._everyone if self._punctual else self._replica.unpack(feedback.replica, count),
            self._zeros if self._punctual else self._delay.unpack(feedback.delay, count),
            self._unpack_state(feedback.state, count),
            self._unpack_earlier(feedback.earlier_actions, count),
            self._action.unpack(feedback.action, count),
            score,
            self._unpack_state(feedback.next_state, count),
        )

    def _pack_state(self, state: Ints) -> bytes | None:
        return self._state.pack(state) if self._briefing.states > 1 else None

    def _unpack_state(self, data: bytes | None, count: int) -> Ints:
        if self._briefing.states > 1:
            return self._state.unpack(data, count)
        return self._zeros if self._punctual else np.zeros(count, np.int64)

    def _pack_earlier(self, actions: tuple[Ints, ...]) -> list[bytes]:
        return list(map(_Column.pack, self._earlier, actions, strict=False))

    def _unpack_earlier(self, data: list[bytes], count: int) -> tuple[Ints, ...]:
        if len(data) != len(self._earlier):
            raise ProtocolError(f"{len(data)} earlier actions, where {len(self._earlier)} are due")
        return tuple(map(_Column.unpack, self._earlier, data, [count] * len(data), strict=False))

    def _unpack_score(self, data: bytes, count: int) -> Floats:
        if len(data) != count * self._score.itemsize:
            raise ProtocolError(f"{len(data)} bytes of scores, where {count} scores are due")
        score = np.frombuffer(data, self._score).astype(np.float64)
        if self._score.itemsize > 1 and not np.isfinite(score).all():
            raise ProtocolError("a score that is not a finite number")
        return score

    def _check_time(self, episode: int, stage: int) -> None:
        if not (0 <= episode < self._briefing.episodes and 0 <= stage < self._briefing.horizon):
            raise ProtocolError(f"episode {episode}, stage {stage}, which is outside the run")


class _Column:
    """An array of integers from `least` up to `limit`, in the narrowest signed type for them.

    Feedback repeats the last view and the last reply, so the latest array is kept in both forms.
    """

    def __init__(self, name: str, limit: int, least: int = 0) -> None:
        self._name, self._limit, self._least = name, limit, least
        self._width = integer_width(limit)
        self._type = np.dtype(f"<i{self._width}")
        self._values, self._data = np.empty(0, np.int64), b""
        _widen(self._data, self._width, least, limit, self._values)  # Compiles, ahead of the run.

    def pack(self, values: Ints) -> bytes:
        if values is not self._values:
            self._values, self._data = values, values.astype(self._type).tobytes()
        return self._data

    def unpack(self, data: bytes | None, count: int) -> Ints:
        if data is None or len(data) != count * self._width:
            due = count * self._width
            raise ProtocolError(f"{len(data or b'')} bytes of {self._name}s, where {due} are due")
        if data != self._data:
            values = np.empty(count, np.int64)
            if not _widen(data, self._width, self._least, self._limit, values):
                wrong = values[(values < self._least) | (values >= self._limit)][0]
                last = self._limit - 1
                raise ProtocolError(f"{self._name} {wrong}, which is outside 0 to {last}")
            self._values, self._data = values, data
        return self._values


@kernel
def _widen(data: bytes, width: int, least: int, limit: int, values: Ints) -> bool:
    """Read integers of `width` bytes into `values`, and say whether all are within bounds."""
    if width == 1:
        for index in range(len(values)):
            values[index] = np.int8(data[index])
    else:
        for index in range(len(values)):
            value = np.int64(np.int8(data[index * width + width - 1]))
            for byte in range(width - 2, -1, -1):
                value = value * 256 + data[index * width + byte]
            values[index] = value
    outside = 0
    for index in range(len(values)):
        outside |= (values[index] - least) | (limit - 1 - values[index])
    return outside >= 0


def _with_integer_session(frame: bytes) -> bytes:
    """Mend a session that came as a whole float, which is how JavaScript may send a large one."""
    with suppress(ValueError, LookupError, RecursionError):
        items = msgspec.msgpack.decode(frame, type=list[msgspec.Raw])
        place = _SESSION_AT[msgspec.msgpack.decode(items[0], type=str)]
        session = msgspec.msgpack.decode(items[place], type=float)
        if session.is_integer() and 0 <= session < SESSIONS:
            items[place] = msgspec.Raw(_encode(int(session)))
            return _encode(items)
    return frame


def _decode(decoder: msgspec.msgpack.Decoder[Any], frame: bytes) -> Any:
    try:
        return decoder.decode(frame)
    except (ValueError, RecursionError) as error:
        raise ProtocolError(f"a malformed message ({str(error)[:200]})") from None
