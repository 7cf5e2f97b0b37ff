"""Finds the files that a stored run used, wherever they are now, and tells which have changed."""

import hashlib
import os
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from unspoken.results.description import Description, Imports
from unspoken.results.folder import Folder
from unspoken.scenario.hashing import file_digest
from unspoken.scenario.imports import own_modules
from unspoken.scenario.keys import Table
from unspoken.scenario.source import (
    ScenarioLike,
    ScenarioSource,
    expand_user,
    file_places,
    open_source,
    repoint,
)
from unspoken.text import dotted
from unspoken_runtime.errors import InputError


@dataclass(frozen=True)
class Change:
    """A file that is not what it was when the run began."""

    section: str
    """The scenario's table that names it, or whose code imports it."""
    key: str
    """`file`, `function` or `algorithm`. It is empty for a module that is only imported."""
    file: str


@dataclass(frozen=True)
class StoredScenario:
    """The scenario of a results folder, beside the files as they are today."""

    source: ScenarioSource
    """Its paths lead to where the files are now."""
    changes: list[Change]
    description: Description
    """With today's hashes."""


def open_scenario(given: ScenarioLike, overriding: Mapping[str, Any]) -> ScenarioSource:
    """Open any scenario. That of a results folder must find the data that its run had.

    `overriding` has the keys that the caller is about to set. Naming a data file there accepts it.
    """
    source = open_source(given)
    folder = Folder(source.base)
    stored = (
        not isinstance(given, Mapping) and expand_user(given).absolute() == folder.scenario_file
    )
    if not (stored and folder.begun):
        return source
    found, notes = open_stored(folder), []
    named = {key for key, _ in dotted(overriding)}
    for change in found.changes:
        if named & {change.section, f"{change.section}.{change.key}"}:
            continue
        changed = f"{change.file} has changed since the run in {folder.path}"
        if change.key == "file":
            raise InputError(
                f"{changed}; restore it to repeat that run, or run on the new data by naming it: "
                f'--set "environment.file={change.file}"'
            )
        notes.append(f"{changed}, and this run uses it as it is now")
    return replace(source, table=found.source.table, notes=tuple(notes))


def open_stored(folder: Folder) -> StoredScenario:
    """A file that cannot be found is no change: whatever reads it will say that it is missing."""
    source, description = open_source(folder.scenario_file), folder.description()
    table, inputs, changes = deepcopy(source.table), dict(description.inputs), []
    names = {source.base / name: name for name in inputs}
    for section in table:
        for keys, key, path in file_places({section: table[section]}):
            if path not in names:
                continue
            digest = description.inputs[names[path]]
            mendable = key == "function" and keys.get("kind") == "live"
            found = _find(path, digest, description.folder, folder.path.resolve(), mendable)
            repoint(keys, key, found)
            if found.is_file() and (now := file_digest(found)) != digest:
                changes.append(Change(section, key, str(found)))
                inputs[names[path]] = now
    imports = description.imports
    if imports is not None and all(path.is_file() for _, _, path in file_places(table)):
        before, imports = imports, import_digests(table)
        changes += changed_imports(before, imports)
    source = replace(source, table=table, name=description.name)
    return StoredScenario(source, changes, replace(description, inputs=inputs, imports=imports))


def import_digests(table: Table) -> Imports:
    """For each table that names code: the SHA-256 of each of the user's modules that it imports."""
    digests = {}
    for name, section in table.items():
        if found := own_modules({name: section}, ()):
            texts = {file: text for files in found.values() for file, text in files.items()}
            digests[name] = {f.as_posix(): hashlib.sha256(t).hexdigest() for f, t in texts.items()}
    return digests


def changed_imports(before: Imports, now: Imports) -> list[Change]:
    return [
        Change(section, "", file)
        for section in before | now
        for file in sorted(dict(before.get(section, {}).items() ^ now.get(section, {}).items()))
    ]


def _find(path: Path, digest: str, old_folder: str | None, folder: Path, mendable: bool) -> Path:
    """Where a file is, given that the run's folder may have been moved, alone or with it.

    A file that stands where it used to, as seen from the run's folder, comes first. The one at the
    old path is taken instead if only that one is unchanged, unless the file is `mendable`.
    """
    tails = [Path(*path.parts[start:]) for start in range(1, len(path.parts))]
    candidates = [above / tail for above in folder.parents for tail in tails]
    if old_folder:
        candidates = [Path(os.path.normpath(folder / os.path.relpath(path, old_folder)))]
    near = next(filter(Path.is_file, candidates), path)
    if near == path or not path.is_file() or near.samefile(path):
        return near
    if file_digest(near) == digest or file_digest(path) != digest or (mendable and old_folder):
        return near
    if mendable:  # Release 0.1.0 did not record where the folder was.
        raise InputError(
            f"{near} and {path} differ, and could each be the run's function; "
            "rename the one that is not meant"
        )
    return path
