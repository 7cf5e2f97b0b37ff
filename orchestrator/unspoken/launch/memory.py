"""Estimates the memory that a run needs, so that one which cannot fit is refused at once."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from unspoken.results.description import Mode
from unspoken.scenario.catalogues import catalogue_of
from unspoken_environment.plan import Plan
from unspoken_protocol.messages import step_bytes
from unspoken_protocol.tickets import LearnerChoice
from unspoken_runtime.errors import InputError

PROCESS = 130 * 2**20
"""Bytes that Python takes with NumPy and numba loaded."""
USERS_LEARNER = 2000
"""A guess at the bytes for one replica of a user's learner."""
MEMBERSHIPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


class _Names(NamedTuple):
    """What a version of control groups calls its files, and the caches in `memory.stat`."""

    limit: str
    usage: str
    reclaimable: tuple[str, ...]


# The totals `cache` and `file` would include tmpfs, which cannot be reclaimed.
_VERSION_1 = _Names(
    "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
)
_VERSION_2 = _Names(
    "memory.max", "memory.current", ("active_file", "inactive_file", "slab_reclaimable")
)


def processes_of(plan: Plan, mode: Mode) -> int:
    """Count a local run's processes: the caller's, and any for the environment and the seats."""
    return len(plan.seats) + 2 if mode == "processes" else 1


def require_memory(plan: Plan, learners: Sequence[LearnerChoice], processes: int) -> None:
    """Raise InputError unless this machine can hold the environment and those `learners`."""
    total = needed_memory(plan, learners, processes, plan.replicas)
    if total > (available := available_memory()):
        needs = _needs(plan, learners, plan.replicas)
        key = max(needs, key=needs.__getitem__)
        raise InputError(
            f"this run would need about {total / 2**30:,.1f} GiB of memory, and "
            f"{available / 2**30:,.1f} GiB is available; lower {key}"
        )


def needed_memory(
    plan: Plan, learners: Sequence[LearnerChoice], processes: int, replicas: int
) -> int:
    """Return the bytes needed to play that many of the plan's replicas at once."""
    return sum(_needs(plan, learners, replicas).values()) + processes * PROCESS


def available_memory() -> int:
    """Return the bytes that are free, within the limits of a container or a batch job."""
    free: list[int] = [psutil.virtual_memory().available]
    for group, names in _control_groups():
        with suppress(OSError, ValueError):  # It has no limit: the file is missing, or says "max".
            free.append(max(0, int((group / names.limit).read_text()) - _used(group, names)))
    return min(free)


def _needs(plan: Plan, learners: Sequence[LearnerChoice], replicas: int) -> dict[str, int]:
    """Bytes, by the key that would lower them. Twice the environment's state allows for a copy."""
    problem = plan.problem
    choices = sum(map(problem.joint_actions, problem.branches))
    per_replica = 16 * choices * problem.is_bandit
    delays = replay = 0
    for seat, learner in zip(plan.seats, learners, strict=False):
        algorithm = catalogue_of(seat.name).fit_for(seat.briefing).get(learner.algorithm)
        per_replica += algorithm.memory(seat.briefing) if algorithm else USERS_LEARNER
    for seat in plan.seats:
        briefing = seat.briefing
        per_replica += 600
        delayed = briefing.max_delay * problem.horizon * replicas
        delays += 2 * delayed * (36 + 4 * len(seat.sees))
        replay += min(plan.checkpoint_every, plan.episodes) * problem.horizon * step_bytes(briefing)
    replay = replay * replicas // plan.replicas
    cells = problem.horizon * problem.states * choices
    model = 120 * sum(len(model.probability) for model in problem.models)
    size = "the problem's size or horizon"
    needs = {size: model + cells * (40 + 24 * len(problem.branches[0])), "feedback.delay": delays}
    scaled = "replicas" if replicas > 1 else size
    needs[scaled] = needs.get(scaled, 0) + per_replica * replicas
    if replay > 2**30 > per_replica * replicas:
        needs["recovery.checkpoint_every"] = replay
    else:
        needs[scaled] += replay
    return needs


def _used(group: Path, names: _Names) -> int:
    """Bytes that a control group holds and that the kernel cannot take back."""
    used = 0
    with suppress(OSError, ValueError):
        used = int((group / names.usage).read_text())
        counts = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))
        used -= sum(int(counts.get(name, 0)) for name in names.reclaimable)
    return max(0, used)


def _control_groups() -> Iterator[tuple[Path, _Names]]:
    """Yield this process's control groups, of either version, and every group above them."""
    for line in MEMBERSHIPS.read_text().splitlines() if MEMBERSHIPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                yield GROUPS / folder, _VERSION_2
            elif "memory" in controllers.split(","):
                yield GROUPS / "memory" / folder, _VERSION_1
