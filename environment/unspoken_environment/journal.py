"""What the outside world decided during a run, kept so that a resumed run decides alike."""

import errno
import io
import os
import weakref
from pathlib import Path
from typing import Any

import msgspec

from unspoken_runtime.errors import InputError
from unspoken_runtime.files import writing


class Journal:
    """A file of JSON lines that only grows. With no path it keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._file: io.FileIO | None = None
        self._torn = 0  # The bytes of a last line that a crash cut short.

    def append(self, entry: object) -> None:
        if self._path is None:
            return
        line = msgspec.json.encode(entry) + b"\n"
        with writing(self._path):
            if self._file is None:
                self._file = io.FileIO(self._path, "a")
                weakref.finalize(self, self._file.close)
            if self._torn:
                self._file.truncate(self._file.seek(0, os.SEEK_END) - self._torn)
            self._torn = self._file.write(line) % len(line)
            if self._torn:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def sync(self) -> None:
        """Put what has been appended on the disk, so that it outlasts a power cut."""
        if self._path is not None and self._file is not None:
            with writing(self._path):
                os.fsync(self._file.fileno())

    def read(self, kind: Any = Any) -> list[Any]:
        """Return the entries, each checked to be a `kind`. A last line cut short is left out."""
        if self._path is None or not self._path.exists():
            return []
        try:
            *lines, torn = self._path.read_bytes().split(b"\n")
            self._torn = len(torn)
            return list(map(msgspec.json.Decoder(kind).decode, lines))
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"{self._path} is damaged ({error})") from error
