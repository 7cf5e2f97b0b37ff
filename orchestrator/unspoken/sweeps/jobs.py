"""Checks each combination, and builds the request that a worker gets for each of its parts."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cloudpickle

from unspoken.launch.memory import available_memory, needed_memory, processes_of
from unspoken.problems import build_problem
from unspoken.results.description import NOT_RESUMABLE, Description, Mode, describe
from unspoken.scenario.imports import Modules, own_modules, searched_folders
from unspoken.scenario.keys import SEAT, Settings, Table
from unspoken.scenario.resolve import RunSpec, resolve
from unspoken.scenario.source import ScenarioSource, file_places, repoint
from unspoken.sweeps.fingerprints import fingerprint
from unspoken.sweeps.grid import Grid
from unspoken.sweeps.worker import PartRequest
from unspoken_environment.plan import Faults
from unspoken_environment.problem import Problem
from unspoken_runtime.errors import InputError

LARGEST_PART = 4096
"""The most replicas in a part. More are no faster each, and a lost worker would cost more."""
PART_BYTES = 2**30
"""The memory that the replicas of one part may take."""
RUN_BYTES, REPLICA_BYTES = 200_000, 100
"""The memory that a finished run takes on the user's machine, until the sweep ends."""
WRITING_BYTES = 1000
"""The further memory that each replica takes while the run's results are written."""


@dataclass(frozen=True, eq=False)
class Job:
    """A combination that has been checked. It holds no problem, so that many fit in memory."""

    settings: Settings
    source: ScenarioSource
    description: Description
    modes: tuple[Mode, ...]
    """A finished run in any of these will do. The first is its own."""
    modules: Modules
    contents: tuple[str, object]
    """The digest of its scenario and data, and the text of what its code imports."""
    users_code: str | None
    """Equal for jobs that load the same learners of the user's. None if there are none."""
    largest_part: int
    divisible: bool
    memory: int
    """The bytes that its largest part needs."""
    scratch: Path
    """Holds its problem, if that was given as arrays."""

    def fingerprint(self, mode: Mode, release: str | None = None) -> str:
        """Hash all that decides its result in a mode and a release, by default this one."""
        description = self.description
        how = [mode, description.record, release or description.versions["unspoken"]]
        return fingerprint([*self.contents, how]).digest

    @property
    def replicas(self) -> range:
        first = int(self.source.table.get("first_replica", 0))
        return range(first, first + self.source.table["replicas"])

    @property
    def episodes(self) -> int:
        return int(self.source.table["episodes"])


@dataclass(frozen=True)
class Task:
    """Some of a job's replicas, for one worker to play."""

    job: Job
    part: range
    run: str | None = None
    """A live run's name, which an earlier attempt may have given it."""
    folder: Path | None = None
    """Where to play a live run, if the worker is on this machine."""

    @property
    def description(self) -> Description:
        return replace(self.job.description, run=self.run or self.job.description.run)

    @property
    def episodes(self) -> int:
        return len(self.part) * self.job.episodes


class RequestBuilder:
    """Resolves runs, and builds the requests for their parts.

    It caches the latest problem, which consecutive combinations tend to share.
    """

    def __init__(self) -> None:
        self._latest: tuple[str, Problem] | None = None

    def resolve(self, source: ScenarioSource) -> RunSpec:
        return resolve(source, self._problem)

    def request(self, task: Task) -> PartRequest:
        job, part = task.job, task.part
        spec = self.resolve(
            job.source.overridden({"first_replica": part[0], "replicas": len(part)})
        )
        for path, digest in job.source.inputs().items():
            if job.description.inputs[path] != digest:
                raise InputError(f"{path} has changed since the sweep began")
        return PartRequest(
            _pickled(spec), task.description, job.modules, searched_folders(), task.folder
        )

    def _problem(self, table: Table) -> Problem:
        key = fingerprint(table).digest
        if self._latest is None or self._latest[0] != key:
            self._latest = key, build_problem(table)
        return self._latest[1]


def check_jobs(
    grid: Grid,
    in_process: bool | None,
    record: bool,
    split: int | None,
    scratch: Path,
    builder: RequestBuilder,
) -> list[Job]:
    """Return a job for each combination, or raise InputError for the first that cannot be run."""
    jobs, stored, room = [], 0, available_memory()
    for number, settings in enumerate(grid.combinations()):
        place = scratch / str(number)
        spec = builder.resolve(grid.source_of(settings).with_arrays_in(place))
        stored += RUN_BYTES + REPLICA_BYTES * spec.plan.replicas
        if stored + WRITING_BYTES * spec.plan.replicas > room:
            raise InputError(
                f"{spec.source.origin}: the sweep's results would not fit in this machine's "
                f"{room / 2**30:,.1f} GiB of memory; lower replicas, or vary fewer values"
            )
        modes: tuple[Mode, ...] = ("in-process",) if in_process else ("processes",)
        if in_process is None and not record and _needs_no_processes(spec):
            modes = ("in-process", "processes")
        jobs.append(_job(settings, spec, describe(spec, modes[0], record), modes, split, place))
    return jobs


def _needs_no_processes(spec: RunSpec) -> bool:
    """Whether it runs none of the user's code, and asks for nothing that only processes have."""
    scenario, plan = spec.scenario, spec.plan
    users_code = plan.problem.source or any(":" in one.algorithm for one in spec.learners)
    faults = any(link != Faults() for link in plan.faults)
    return not (users_code or faults or scenario.crash or plan.paced)


def _job(
    settings: Settings,
    spec: RunSpec,
    description: Description,
    modes: tuple[Mode, ...],
    split: int | None,
    scratch: Path,
) -> Job:
    table, plan = spec.source.table, spec.plan
    scenario = fingerprint(_by_content(table, description.inputs))
    modules = own_modules(table, scenario.modules)
    if not description.resumable:
        _pickled(spec)
    # A sweep can be resumed even if its code was given in Python.
    notes = tuple(note for note in description.notes if note != NOT_RESUMABLE)
    own = [seat for seat, algorithm in description.learners.items() if ":" in algorithm]
    seated = {name: section for name, section in table.items() if SEAT.fullmatch(name)}
    processes = processes_of(plan, description.mode)

    def memory(replicas: int) -> int:
        return needed_memory(plan, spec.learners, processes, replicas)

    # A transcript, a clock and a live system each belong to a run as a whole.
    divisible = not (description.record or description.depends_on)
    largest = (
        min(plan.replicas, split or _fitting(memory, plan.replicas)) if divisible else plan.replicas
    )
    return Job(
        settings=settings,
        source=spec.source,
        description=replace(description, notes=notes),
        modes=modes,
        modules=modules,
        contents=(scenario.digest, _imported_texts(table, modules)),
        users_code=fingerprint([own, seated]).digest if own else None,
        largest_part=largest,
        divisible=divisible,
        memory=memory(largest),
        scratch=scratch,
    )


def _imported_texts(table: Table, modules: Modules) -> object:
    """What the code imports, with no folder's name, since a project may be moved."""
    texts = _texts(modules)
    if all(texts[str(file)] == text for files in modules.values() for file, text in files.items()):
        return texts
    # Two modules share a name, so it matters who imports which.
    return {
        name: _texts(own_modules({name: section}, fingerprint(section).modules))
        for name, section in table.items()
    }


def _texts(modules: Modules) -> dict[str, bytes]:
    return {str(file): text for files in modules.values() for file, text in files.items()}


def _by_content(table: Table, inputs: dict[str, str]) -> Table:
    """Name each file by its digest, so that a project's folder may be moved with its results."""
    copy = {key: dict(value) if isinstance(value, dict) else value for key, value in table.items()}
    for section, key, path in file_places(copy):
        repoint(section, key, Path(inputs[str(path)], path.name))
    return copy


def _fitting(memory: Callable[[int], int], replicas: int) -> int:
    sizes = range(1, min(replicas, LARGEST_PART) + 1)
    return bisect_right(sizes, memory(1) + PART_BYTES, key=memory)


def _pickled(spec: RunSpec) -> bytes:
    try:
        return bytes(cloudpickle.dumps(spec))
    except Exception as error:  # Pickling runs the objects' own code.
        raise InputError(
            f"{spec.source.origin}: code given in Python cannot be sent to a worker ({error}); "
            "put it in a file and name that"
        ) from None
