"""A file of frames, each a msgpack binary, that can be wound back to a checkpoint."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgpack
import msgspec

from unspoken_protocol.codec import Codec
from unspoken_protocol.contract import Briefing
from unspoken_protocol.messages import Reply, Save, Step
from unspoken_runtime.errors import InputError, ProtocolError, RunError
from unspoken_runtime.files import writing
from unspoken_runtime.stateful import Stateful

_REPLY = b"\x94\xa5reply"
"""How the frame of a Reply begins: an array of four, and its tag."""


class Transcript(Stateful):
    """Appends frames. Its state is its length: call `rewind` after loading one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        self._pending = bytearray()
        self.length = 0

    def append(self, frame: bytes) -> None:
        packed = msgspec.msgpack.encode(frame)
        self._pending += packed
        self.length += len(packed)
        if len(self._pending) > 2**20:
            self.flush()

    def flush(self) -> None:
        with writing(self._path), self._path.open("ab") as file:
            file.write(self._pending)
            file.flush()
            os.fsync(file.fileno())
        self._pending.clear()

    def rewind(self) -> None:
        """Drop whatever was written after the present `length`."""
        with writing(self._path), self._path.open("ab") as file:
            if file.tell() < self.length:
                raise InputError(f"{self._path} is shorter than its checkpoint says")
            file.truncate(self.length)


def read_messages(path: Path, briefing: Briefing, partial: bool) -> Iterator[Step | Save | Reply]:
    """Yield a seat's recorded messages. Raise RunError at a frame that holds anything besides one.

    Encoding a message again must give its frame, so no spare field or byte goes unnoticed.
    """
    codec, count = Codec(briefing), 0
    try:
        for frame in read_frames(path, partial):
            count += 1
            is_reply = frame.startswith(_REPLY)
            message = (codec.decode_to_environment if is_reply else codec.decode_to_agent)(frame)
            if not isinstance(message, Step | Save | Reply) or codec.encode(message) != frame:
                raise ProtocolError("bytes beyond the fields that this seat may be sent")
            yield message
    except ProtocolError as error:
        raise RunError(f"frame {count:,} of {path.name} has {error}") from None
    except InputError as error:
        raise RunError(str(error)) from None


def read_frames(path: Path, partial: bool = False) -> Iterator[bytes]:
    """A `partial` file may break off in the middle of a frame."""
    try:
        with path.open("rb") as file:
            unpacker = msgpack.Unpacker(file, max_buffer_size=0, max_array_len=0, max_map_len=0)
            whole = 0
            for frame in unpacker:
                if not isinstance(frame, bytes):
                    raise ValueError("it holds something other than frames")
                whole = unpacker.tell()
                yield frame
            if whole != path.stat().st_size and not partial:
                raise ValueError("its last frame is cut short")
    except (OSError, ValueError, msgpack.UnpackException) as error:
        raise InputError(f"{path} is missing or damaged ({error})") from error
