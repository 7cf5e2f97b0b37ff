"""Makes sure that repeating a sweep's command repeats none of a live problem's calls.

On this machine's own cluster, a live run is played in its folder, and goes on from its log there.
A worker of another cluster keeps the log on its own disk, where it is lost with the attempt.
"""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from unspoken_runtime.errors import InputError
from unspoken_runtime.files import write_text


@dataclass(frozen=True)
class LiveRun:
    run: str
    """The run's name, which stays the same in every attempt."""
    in_folder: bool
    """Whether it is played in its own folder."""


def begin_live_run(folder: Path, wanted: LiveRun, repeat_calls: bool) -> LiveRun:
    """Note that an attempt begins. Raise InputError if it might make a call for a second time."""
    file = folder / "parts" / "live.json"
    if not file.exists():
        write_text(file, msgspec.json.encode(wanted).decode())
        return wanted
    try:
        earlier = msgspec.json.decode(file.read_bytes(), type=LiveRun)
    except (OSError, ValueError) as error:
        raise InputError(f"{file} cannot be read: {error}") from None
    if not (repeat_calls or (earlier.in_folder and wanted.in_folder)):
        raise InputError(
            "an earlier attempt may have made some of this live run's calls, and the workers have "
            f"no log of them; to make them all again, delete {folder}"
        )
    return LiveRun(earlier.run, wanted.in_folder)
