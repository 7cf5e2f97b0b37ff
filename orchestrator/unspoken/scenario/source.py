"""Gets a scenario's table from a file, a built-in name or Python, and applies overrides."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from unspoken.problems.builtin import SCENARIOS
from unspoken.problems.files.access import reading
from unspoken.scenario.hashing import file_digest
from unspoken.scenario.keys import SEAT, Table
from unspoken.text import clipped
from unspoken.validation import suggestion
from unspoken_runtime.errors import InputError
from unspoken_runtime.files import write_arrays

type ScenarioLike = str | os.PathLike[str] | Mapping[str, Any]
LARGEST_SCENARIO = 2**25
DEEPEST = 40
ARRAYS = "problem.npz"
_TOML_RULES = (
    "in TOML, text stands in \"straight quotes\", a path with backslashes in 'single ones', "
    "true and false are in lower case, and a decimal mark is a point"
)
_SHEET_KEYS = (
    'kind = "samples"    # a measurement a row; for a table of means, "table" and no more\n'
    'actions = ["LEADER\'S COLUMN", "FOLLOWER\'S COLUMN"]\nreward = "COLUMN"'
)
_KEYS_FOR_DATA = {
    **dict.fromkeys([".csv", ".tsv", ".xlsx"], _SHEET_KEYS),
    ".npz": 'kind = "mdp"\nhorizon = 10',
}


@dataclass(frozen=True)
class ScenarioSource:
    """A scenario as written, unchecked, but with every path made absolute."""

    name: str
    table: Table
    origin: str
    """What to call it in an error."""
    base: Path = field(default_factory=Path.cwd)
    """Where its paths start."""
    notes: tuple[str, ...] = ()

    def overridden(self, settings: Mapping[str, Any], base: Path | None = None) -> ScenarioSource:
        """Set dotted keys. A table is merged into the one there.

        Paths start at `base`, or else at the working folder.
        """
        table = self.table
        for dotted, value in settings.items():
            for key in reversed(dotted.split(".")):
                value = {key: value}
            table = _merged(table, _with_absolute_paths(value, base or Path.cwd()))
        return replace(self, table=table)

    def with_arrays_in(self, folder: Path) -> ScenarioSource:
        """Move a problem that was given as NumPy arrays into a file there."""
        environment = self.table.get("environment")
        if not isinstance(environment, dict):
            return self
        arrays = {key: value for key, value in environment.items() if isinstance(value, np.ndarray)}
        if not arrays:
            return self
        if any(array.dtype.hasobject for array in arrays.values()):
            raise InputError("environment: its arrays must hold numbers")
        write_arrays(folder / ARRAYS, arrays)
        rest = {key: value for key, value in environment.items() if key not in arrays}
        file = {"file": str(folder / ARRAYS)}
        return replace(self, table={**self.table, "environment": rest | file})

    def inputs(self) -> dict[str, str]:
        """The SHA-256 of each data file and each file of code that the scenario names."""
        return {str(path): file_digest(path) for _, _, path in file_places(self.table)}


def open_source(given: ScenarioLike) -> ScenarioSource:
    if isinstance(given, Mapping):
        return ScenarioSource("scenario", _with_absolute_paths(given, Path.cwd()), "the scenario")
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f"a scenario is a file, a built-in name or a dict, not a {type(given).__name__}; "
            'give a table as {"episodes": 1000, "environment": {"kind": "table", "means": TABLE}}'
        )
    path = expand_user(given)
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for an overlong name.
        name = str(given)
        if name in SCENARIOS:
            return ScenarioSource(
                name, _with_absolute_paths(SCENARIOS[name].scenario, Path.cwd()), name
            )
        raise InputError(f"{name}: no such scenario file or built-in scenario{_instead_of(path)}")
    if keys := _KEYS_FOR_DATA.get(path.suffix.lower()):
        raise InputError(
            f"{path} is data, not a scenario. Name it in a .toml file like this, and run that:\n"
            f"episodes = 1000\n[environment]\n{tomli_w.dumps({'file': str(path)})}{keys}"
        )
    if path.suffix == ".ticket":  # A TOML error would quote its line, and a ticket is a secret.
        role = path.stem if path.stem in ("environment", "leader") else "follower"
        raise InputError(f"{path} is a ticket, not a scenario; give it to `unspoken {role}`")
    if path.stat().st_size > LARGEST_SCENARIO:
        raise InputError(
            f"{path} is over 32 MiB, the limit for a scenario; put its table in a file"
        )
    with reading(path, "a scenario in TOML"):
        try:
            table = _parsed(path.read_text(encoding="utf-8-sig"), path)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{path.name} line {line}: is not UTF-8, as TOML must be; save the file as UTF-8"
            ) from None
    base = path.absolute().parent
    try:
        return ScenarioSource(path.stem, _with_absolute_paths(table, base), str(path), base)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def expand_user(place: str | os.PathLike[str]) -> Path:
    """Expand a leading `~`, which no shell has done for a caller in Python."""
    return Path(os.path.expanduser(place))  # noqa: PTH111 - unlike Path's, it never raises.


def parse_value(text: str) -> Any:
    """Read a TOML value, or else take a bare word, alone or in a list, as text."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except ValueError, RecursionError:
        if words := re.fullmatch(r"\s*\[([^][]+)\]\s*", text):  # A shell took the quotes.
            return [parse_value(word) for word in words[1].split(",")]
        return text.strip()


def file_places(table: Table) -> Iterator[tuple[Table, str, Path]]:
    """Each subtable and key whose text starts with the path of a file, and that path."""
    for name, section in table.items():
        if not isinstance(section, dict):
            continue
        keys = ("file", "function") if name == "environment" else ("algorithm",)
        for key in keys if name == "environment" or SEAT.fullmatch(name) else ():
            if isinstance(text := section.get(key), str):
                file = text if key == "file" else text.rpartition(":")[0]
                if key == "file" or file.endswith(".py"):
                    yield section, key, Path(file)


def repoint(section: Table, key: str, path: Path) -> None:
    """Make one of `file_places` name another file."""
    section[key] = str(path) if key == "file" else f"{path}:{section[key].rpartition(':')[2]}"


def _parsed(text: str, path: Path) -> Table:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        message = f"{path.name}: cannot be read as a scenario in TOML: {clipped(str(error), 200)}"
        if at := re.search(r"\(at line (\d+), column \d+\)$", str(error)):
            line = text.split("\n")[int(at[1]) - 1]
            message += f"\n    {clipped(line.strip(), 100)}\n{_TOML_RULES}"
        raise InputError(message) from None


def _instead_of(missing: Path) -> str:
    """The end of a message: the scenario that may have been meant."""
    for near in (f"{missing}.toml", missing / "scenario.toml"):
        if os.path.isfile(near):  # noqa: PTH113 - as above.
            return f"; did you mean {near}?"
    bare = not missing.suffix and len(missing.parts) == 1
    return suggestion(missing.name, SCENARIOS) if bare else ""


def _with_absolute_paths(given: Mapping[str, Any], base: Path) -> Table:
    """Copy a table into plain values, with its paths made absolute."""
    table: Table = _plain(given, 0)
    for name, value in table.items():
        if SEAT.fullmatch(name) and not isinstance(value, dict | list):
            table[name] = {"algorithm": value}
    for section, key, path in file_places(table):
        if "\0" in str(path):
            raise InputError(f"{key}: a path cannot hold a NUL character")
        repoint(section, key, base / expand_user(path))
    return table


def _plain(value: Any, depth: int, key: str = "") -> Any:
    if depth > DEEPEST:
        raise InputError(f"the scenario is nested more than {DEEPEST} deep")
    if isinstance(value, Mapping):
        return {str(k): _plain(v, depth + 1, str(k)) for k, v in value.items() if v is not None}
    if isinstance(value, list | tuple | range):
        return [item if type(item) is float else _plain(item, depth + 1) for item in value]
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and key not in _ARRAY_KEYS):
        return value.tolist()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


_ARRAY_KEYS = ("means", "follower_means", "transitions", "rewards", "follower_rewards", "start")
"""Arrays under these keys stay arrays, for `with_arrays_in`."""


def _merged(table: Table, over: Table) -> Table:
    merged = dict(table)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(table.get(key), dict)
        merged[key] = _merged(table[key], value) if both else value
    return merged
