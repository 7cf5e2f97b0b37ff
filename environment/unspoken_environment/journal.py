"""What the outside world decided during a run, kept so that a resumed run decides alike."""

import json
from pathlib import Path
from typing import Any

from unspoken_protocol.errors import InputError
from unspoken_protocol.files import writing


class Journal:
    """A file of JSON lines that only grows. With no path it keeps nothing."""

    def __init__(self, path: Path | None) -> None:
        self._path = path

    def append(self, entry: object) -> None:
        if self._path is not None:
            with writing(self._path), self._path.open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")

    def read(self) -> list[Any]:
        """Return the entries, and drop a last line that a crash cut short."""
        if self._path is None or not self._path.exists():
            return []
        content = self._path.read_bytes()
        whole = content[: content.rfind(b"\n") + 1]
        if len(whole) < len(content):
            with writing(self._path), self._path.open("ab") as file:
                file.truncate(len(whole))
        try:
            return [json.loads(line) for line in whole.splitlines()]
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self._path} is damaged ({error})") from error
