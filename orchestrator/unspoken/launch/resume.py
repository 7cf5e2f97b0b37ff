"""Readies a stored run to go on, though its files or the release may have changed since."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from unspoken.results.description import Description, installed_versions, revisions_of
from unspoken.results.folder import Folder
from unspoken.results.stored_scenario import import_digests, open_stored
from unspoken.scenario.keys import Table
from unspoken.scenario.resolve import RunSpec, resolve
from unspoken.scenario.source import ScenarioSource
from unspoken_environment.regret.solution import users_means
from unspoken_environment.worlds.call_log import CallLog
from unspoken_runtime.checkpoints import Checkpoints
from unspoken_runtime.errors import InputError


def reopen(folder: Folder) -> tuple[RunSpec, Description]:
    """Return the run as it is to go on. The folder is changed only if no InputError is raised."""
    began = folder.description().versions.get("unspoken")
    other_release = began != installed_versions()["unspoken"]
    # A later release may ask for a key that settles how a file is to be read.
    may_add_keys = other_release and _is_read(folder.scenario()["environment"])
    added_keys = folder.require_same_scenario(may_add_keys)
    source, description = _with_mended_function(folder)
    try:
        spec = resolve(source)
    except InputError as error:
        if may_add_keys:
            error.add_note(f"to go on, you may add keys to [environment] in {folder.scenario_file}")
        raise
    if other_release or _changed_roles(spec, description):
        description = _upgraded(spec, description, folder, added_keys)
    folder.resume_as(description)
    return spec, description


def is_current(spec: RunSpec, folder: Folder) -> bool:
    """Whether this release would get the results of a run that another one has finished."""
    with suppress(InputError):
        description = folder.description()
        changed = description.partial or _changed_roles(spec, description)
        return not changed and _is_same_problem(spec, folder)
    return False


def _with_mended_function(folder: Folder) -> tuple[ScenarioSource, Description]:
    """Refuse any changed file, but for a live problem's code, whose change is only noted.

    A live function may need mending midway, and the calls made so far cannot be made again.
    """
    stored = open_stored(folder)
    live = stored.source.table["environment"].get("kind") == "live"
    for change in stored.changes:
        if not (live and change.section == "environment"):
            imported = "" if change.key else f", which the {change.section}'s code imports,"
            missing = "" if change.key else " or cannot be found from here"
            raise InputError(
                f"{change.file}{imported} has changed since the run began{missing}; "
                "restore it to resume, or start a new run"
            )
    if not stored.changes:
        return stored.source, stored.description
    files = " and ".join(Path(change.file).name for change in stored.changes)
    episode = _next_episode(stored.source.table, stored.description, folder)
    note = f"{files} changed at episode {episode}: the calls before were made with the earlier code"
    return stored.source, stored.description.noting(note)


def _next_episode(table: Table, description: Description, folder: Folder) -> int:
    """That of the first call which the log lacks."""
    log = CallLog(folder.state("environment"), description.run)
    if (last := log.last_begun) is None:
        return 0
    last_stage = table["environment"].get("horizon", 1) - 1
    last_replica = table.get("first_replica", 0) + table["replicas"] - 1
    return last[0] + (last[1:] == (last_stage, last_replica))


def _changed_roles(spec: RunSpec, description: Description) -> list[str]:
    return [role for role, n in revisions_of(spec).items() if n != description.revision_of(role)]


def _upgraded(
    spec: RunSpec, description: Description, folder: Folder, added_keys: bool
) -> Description:
    """Keep the checkpoints if they still mean the same, and otherwise begin the run again."""
    began, today = description.versions.get("unspoken"), installed_versions()["unspoken"]
    revisions, changed = revisions_of(spec), _changed_roles(spec, description)
    live = spec.scenario.environment["kind"] == "live"
    imports = import_digests(spec.source.table) if description.imports is None else {}
    note = f"unspoken {began} began this run, and {today} went on"
    if changed:
        note += f"; the {' and the '.join(changed)} now work{'s' * (len(changed) == 1)} differently"
    elif added_keys or not _is_same_problem(spec, folder):
        changed = ["environment"]
        note += "; the problem may now be read differently"
    elif unrecorded := [name for name in imports if name != "environment" or not live]:
        changed = unrecorded
        note += "; it did not record whether the modules that your code imports have changed"
    if changed:
        for role in revisions:  # The environment's first: it says where the others begin.
            Checkpoints(folder.state(role), description.run, role).rewind()
        note += (
            ", so today's learners were fed the logged calls, and none was made again"
            if live
            else ", so the run was played again from its seed"
        )
    description = replace(
        description,
        versions=installed_versions(),
        revisions=revisions,
        imports=description.imports or imports,
    )
    return description.noting(*spec.notes, note)


def _is_read(environment: Table) -> bool:
    """Whether the problem comes from something that two releases may read differently."""
    return environment.get("kind") == "gym" or "file" in environment


def _is_same_problem(spec: RunSpec, folder: Folder) -> bool:
    problem, keys = spec.plan.problem, spec.scenario.environment
    if not _is_read(keys) or str(keys.get("file")).endswith(".npz"):
        return True
    with suppress(InputError):  # A run that was killed has no results to compare with.
        outcome = folder.load().outcome
        if problem.models and outcome.means is not None and outcome.facts.levels == problem.levels:
            return np.array_equal(outcome.means, users_means(problem), equal_nan=True)
    return False
