"""What the outside world decided during a run, kept so that a resumed run decides alike."""

from pathlib import Path
from typing import Any

import msgspec

from unspoken_protocol.errors import InputError
from unspoken_protocol.files import writing


class Journal:
    """A file of JSON lines that only grows. With no path it keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path

    def append(self, entry: object) -> None:
        if self._path is not None:
            with writing(self._path), self._path.open("ab") as file:
                file.write(msgspec.json.encode(entry) + b"\n")

    def read(self, kind: Any = Any) -> list[Any]:
        """Return the entries, each checked to be a `kind`. A last line cut short is dropped."""
        if self._path is None or not self._path.exists():
            return []
        try:
            *lines, torn = self._path.read_bytes().split(b"\n")
            entries = list(map(msgspec.json.Decoder(kind).decode, lines))
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"{self._path} is damaged ({error})") from error
        if torn:
            with writing(self._path), self._path.open("ab") as file:
                file.truncate(file.tell() - len(torn))
        return entries
