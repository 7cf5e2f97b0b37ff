"""`sweep.json`, which says what a sweep's folder holds."""

import os
from pathlib import Path
from typing import Annotated, Any

import msgspec

from unspoken.results.description import FORMAT
from unspoken_runtime.errors import InputError

LISTING = "sweep.json"


class ListedRun(msgspec.Struct):
    folder: Annotated[str, msgspec.Meta(pattern=r"\Arun-\d+\Z")]
    settings: dict[str, Any]
    fingerprint: str


class Listing(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(le=FORMAT)]
    scenario: str
    seed: int
    """The seed of the runs whose scenario has none."""
    runs: list[ListedRun] = []
    earlier: list[ListedRun] = []


def read_listing(folder: Path) -> Listing | None:
    """Return None if the folder is not a sweep's."""
    if not os.path.lexists(file := folder / LISTING):
        return None
    try:
        return msgspec.json.decode(file.read_bytes(), type=Listing)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{file} cannot be read: {error}") from None
