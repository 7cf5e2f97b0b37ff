"""What a results folder says of its run, in `run.json`."""

import platform
import secrets
import shutil
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from unspoken.scenario.catalogues import catalogue_of
from unspoken.scenario.keys import Table
from unspoken.scenario.resolve import RunSpec
from unspoken.scenario.source import ARRAYS, ScenarioSource
from unspoken_environment.plan import REVISION
from unspoken_environment.transport.players import Players
from unspoken_runtime.files import replacing

FORMAT = 1
"""The version of the format of a results folder and of `--json`."""
type Mode = Literal["processes", "in-process", "hosts"]
type Imports = dict[str, dict[str, str]]
NOT_RESUMABLE = "this run cannot be resumed later: it uses code that was given in Python"


@dataclass(frozen=True, kw_only=True)
class Description:
    format: int = FORMAT
    partial: bool = True
    run: str
    name: str
    """The scenario's name."""
    mode: Mode
    record: bool
    learners: dict[str, str]
    """The name of each seat's learner."""
    breaks_silence: bool
    """The team is a central or shared-seed baseline."""
    depends_on: tuple[str, ...]
    """What, besides the scenario, may decide the result: deadline_ms, tick_ms, a live problem."""
    resumable: bool
    notes: tuple[str, ...]
    inputs: dict[str, str]
    """The SHA-256 of each file that the scenario names."""
    versions: dict[str, str]
    revisions: dict[str, int] = field(default_factory=dict)
    """By role: the `revision` of the environment, and of each seat's algorithm."""
    imports: Imports | None = None
    """By the scenario's table: the SHA-256 of each of the user's modules that its code imports."""
    folder: str | None = None
    """Where the results were written, so that the inputs can be found if all has moved."""
    substituted: tuple[str, ...] = ()
    """The seats that were not played by the scenario's learner alone. `learners` says by whom."""

    def with_players(self, players: Players) -> Description:
        """Name the learners that really played, in place of those that the tickets name."""
        if not any(map(players.of, self.learners)):  # No step was played.
            return self
        learners = {seat: " and ".join(players.of(seat)) or "none" for seat in self.learners}
        substituted = tuple(seat for seat in learners if learners[seat] != self.learners[seat])
        return replace(self, learners=learners, substituted=substituted)

    def revision_of(self, role: str) -> int:
        return self.revisions.get(role, 1)

    def noting(self, *notes: str) -> Description:
        return replace(self, notes=tuple(dict.fromkeys([*self.notes, *notes])))

    @property
    def releases(self) -> str:
        return ", ".join(f"{name} {number}" for name, number in self.versions.items())


def describe(spec: RunSpec, mode: Mode, record: bool) -> Description:
    plan, linked = spec.plan, mode != "in-process"
    outside = {
        "deadline_ms": linked and any(seat.deadline_ms for seat in plan.seats),
        "tick_ms": linked and plan.tick_ms,
        "a live problem": spec.scenario.environment["kind"] == "live",
    }
    notes = list(spec.notes)
    if not linked and (plan.paced or spec.scenario.network or spec.scenario.crash):
        notes.append("in one process, [network], crashes, deadline_ms and tick_ms have no effect")
    resumable = storable(spec.source.table) == spec.source.table
    if not resumable:
        notes.append(NOT_RESUMABLE)
    return Description(
        run=secrets.token_hex(8),
        name=spec.source.name,
        mode=mode,
        record=record,
        learners={
            seat.name: Path(learner.algorithm).name
            for seat, learner in zip(plan.seats, spec.learners, strict=True)
        },
        breaks_silence=spec.breaks_silence,
        depends_on=tuple(name for name, applies in outside.items() if applies),
        resumable=resumable,
        notes=tuple(notes),
        inputs=spec.source.inputs(),
        versions=installed_versions(),
        revisions=revisions_of(spec),
    )


def revisions_of(spec: RunSpec) -> dict[str, int]:
    return {"environment": REVISION} | {
        seat.name: catalogue_of(seat.name).revision_of(learner.algorithm, seat.briefing)
        for seat, learner in zip(spec.plan.seats, spec.learners, strict=True)
    }


@cache
def installed_versions() -> dict[str, str]:
    """Return the versions of the software that a result may depend on.

    They are cached, since looking them up takes longer than a small run does.
    """
    packages = ("unspoken", "numpy", "numba", "pyzmq")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def adopt_arrays(
    source: ScenarioSource, description: Description, scratch: Path, folder: Path
) -> tuple[ScenarioSource, Description]:
    """Move a problem that was given as arrays into the results folder, beside its scenario."""
    if not (scratch / ARRAYS).exists():
        return source, description
    with (scratch / ARRAYS).open("rb") as given, replacing(folder / ARRAYS) as kept:
        shutil.copyfileobj(given, kept)
    (scratch / ARRAYS).unlink()
    table = {**source.table, "environment": {**source.table["environment"], "file": ARRAYS}}
    inputs = dict(description.inputs)
    inputs[ARRAYS] = inputs.pop(str(scratch / ARRAYS))
    return replace(source, table=table), replace(description, inputs=inputs)


def stored_value(value: Any) -> str | int | float:
    """A number or text as it is; anything else by its name."""
    if isinstance(value, str | int | float):
        return value
    return f"python:{getattr(value, '__qualname__', type(value).__qualname__)}"


def storable(table: Table) -> Table:
    """Copy a scenario's table, with a name in place of each value that TOML cannot hold."""

    def convert(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: convert(item) for key, item in value.items()}
        if isinstance(value, list):
            return [convert(item) for item in value]
        return stored_value(value)

    return {key: convert(value) for key, value in table.items()}
