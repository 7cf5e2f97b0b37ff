"""A file of frames, each a msgpack binary, that can be wound back to a checkpoint."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgpack

from unspoken_protocol.errors import InputError
from unspoken_protocol.files import writing
from unspoken_protocol.stateful import Stateful


class Transcript(Stateful):
    """Appends frames. Its state is its length: call `rewind` after loading one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        self._pending = bytearray()
        self.length = 0

    def append(self, frame: bytes) -> None:
        packed = msgpack.packb(frame)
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


def read_frames(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            unpacker = msgpack.Unpacker(file, max_buffer_size=0, max_array_len=0, max_map_len=0)
            whole = 0
            for frame in unpacker:
                if not isinstance(frame, bytes):
                    raise ValueError("it holds something other than frames")
                whole = unpacker.tell()
                yield frame
            if whole != path.stat().st_size:
                raise ValueError("its last frame is cut short")
    except (OSError, ValueError, msgpack.UnpackException) as error:
        raise InputError(f"{path} is missing or damaged ({error})") from error
