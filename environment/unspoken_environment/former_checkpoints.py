"""Migrates the environment's checkpoints of release 0.1.0, which had other names and layouts."""

import re

import numpy as np

from unspoken_environment.feedback_delay import FIRST, LAST, LENGTH
from unspoken_environment.plan import Plan
from unspoken_runtime.arrays import Ints, NamedArrays

_RENAMED = {
    r"^game\.desks\.(\d+)\.(streams|misses)": r"game.seats.\1.observations.\2",
    r"^game\.desks\.(\d+)\.courier": r"game.seats.\1.delay.queues",
    r"^game\.desks": "game.seats",
    r"^game\.account\.ledgers": "tracker.branches",
    r"^game\.account": "tracker",
    r"^game\.tally": "stats",
    r"^game\.world\.(gauges|transitions|streams)": r"game.world.simulators.\1",
    r"\.gauges\.": ".reward_samplers.",
    r"\.lottery\.": ".outcomes.",
    r"\.streams$": ".rng.words",
}
_NONE = -1


def upgraded(saved: NamedArrays, plan: Plan) -> NamedArrays:
    """Return a checkpoint's arrays as this release would have saved them."""
    if "game.desks.0.number" not in saved:
        return saved
    arrays = {}
    for name, array in saved.items():
        for pattern, replacement in _RENAMED.items():
            name = re.sub(pattern, replacement, name)
        if name.endswith((".misses", ".queues.lost", ".queues.late")):  # Totals over all replicas.
            array = np.append(array, np.zeros(plan.replicas - 1, np.int64))
        arrays[name] = array
    branches = [f"tracker.branches.{branch}" for branch in range(len(plan.last_seats))]
    for former, name in ("plays", "plays"), ("late", "late_plays"):
        parts = [arrays[f"{branch}.{former}"] for branch in branches]
        arrays[f"tracker.{name}"] = np.concatenate(parts, axis=-1)
    for index, seat in enumerate(plan.seats):
        if not seat.briefing.punctual:
            _split_queues(arrays, f"game.seats.{index}.delay.queues.", plan.replicas)
    return arrays


def _split_queues(arrays: NamedArrays, at: str, replicas: int) -> None:
    """All replicas shared each queue, and a piece's place was `slot * replicas + replica`."""
    stages, slots, _ = arrays[at + "ends"].shape
    moves = arrays[at + "integers"].reshape(stages, -1, slots, replicas)
    arrays[at + "moves"] = moves.transpose(3, 0, 2, 1)
    arrays[at + "scores"] = arrays[at + "scores"].reshape(stages, slots, -1).transpose(2, 0, 1)
    following = np.zeros((replicas, stages, slots), np.int32)
    ends = np.zeros((replicas, stages, slots, 3), np.int32)
    for stage, due in np.ndindex(stages, slots):
        for place in _linked(arrays[at + "ends"][stage, due, 0], arrays[at + "following"][stage]):
            slot, replica = divmod(place, replicas)
            own = ends[replica, stage, due]
            if own[LENGTH]:
                following[replica, stage, own[LAST]] = slot
            else:
                own[FIRST] = slot
            own[LAST], own[LENGTH] = slot, own[LENGTH] + 1
    arrays[at + "following"], arrays[at + "ends"] = following, ends


def _linked(first: int, following: Ints) -> list[int]:
    places: list[int] = []
    while first != _NONE and len(places) < len(following):
        places.append(first)
        first = following[first]
    return places
