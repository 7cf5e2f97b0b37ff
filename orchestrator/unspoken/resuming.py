"""Readies a stored run to go on, though its files or the release may have changed since."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from unspoken.casting import Cast, cast
from unspoken.description import Description, installed_versions, revisions_of
from unspoken.folder import Folder
from unspoken.inputs import open_stored
from unspoken.scenario import Table
from unspoken.sources import ScenarioSource
from unspoken_environment.call_log import CallLog
from unspoken_environment.solution import users_means
from unspoken_protocol.checkpoints import Checkpoints
from unspoken_protocol.errors import InputError


def reopen(folder: Folder) -> tuple[Cast, Description]:
    """Return the run as it is to go on. The folder is changed only if no InputError is raised."""
    folder.require_same_scenario()
    source, description = with_mended_function(folder)
    ready = cast(source)
    description = _upgraded(ready, description, folder)
    folder.describe(description)
    return ready, description


def with_mended_function(folder: Folder) -> tuple[ScenarioSource, Description]:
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


def _upgraded(ready: Cast, description: Description, folder: Folder) -> Description:
    """Keep the checkpoints if they still mean the same, and otherwise begin the run again."""
    began, today = description.versions.get("unspoken"), installed_versions()["unspoken"]
    revisions = revisions_of(ready)
    changed = [role for role in revisions if revisions[role] != description.revision_of(role)]
    if began == today and not changed:
        return description
    note = f"unspoken {began} began this run, and {today} went on"
    if changed:
        note += f"; the {' and the '.join(changed)} now work{'s' * (len(changed) == 1)} differently"
    elif not is_same_problem(ready, folder):
        changed = ["environment"]
        note += "; the problem may now be read differently"
    if changed:
        for role in revisions:  # The environment's first: it says where the others begin.
            Checkpoints(folder.state(role), description.run, role).rewind()
        live = ready.scenario.environment["kind"] == "live"
        note += (
            ", so today's learners were fed the logged calls, and none was made again"
            if live
            else ", so the run was played again from its seed"
        )
    description = replace(description, versions=installed_versions(), revisions=revisions)
    return description.noting(*ready.notes, note)


def is_same_problem(ready: Cast, folder: Folder) -> bool:
    """Whether a run by another release had this problem. Releases may read a file differently."""
    problem, keys = ready.plan.problem, ready.scenario.environment
    if keys["kind"] != "gym" and str(keys.get("file", ".npz")).endswith(".npz"):
        return True
    with suppress(InputError):  # A run that was killed has no results to compare with.
        outcome = folder.load().outcome
        if problem.models and outcome.means is not None and outcome.facts.levels == problem.levels:
            return np.array_equal(outcome.means, users_means(problem), equal_nan=True)
    return False
