"""Whole commands by the clock, with the memory of all their processes: tiny, large and growing."""

import json
import os
import statistics
import tempfile
from typing import Any

from benchmarks.speed.timing import UNSPOKEN, execute, in_parts, run_command
from benchmarks.tables import header, rounded, row

TINY = run_command("needle", {"episodes": 100, "replicas": 4})
TABLE = {"replicas": 512, "episodes": 5000}
MDP = {"replicas": 64, "episodes": 500}


def sized(**sizes: int) -> dict[str, int]:
    return {f"environment.{key}": size for key, size in sizes.items()}


RUNS: dict[str, tuple[str, dict[str, Any]]] = {
    "10x10 table, 512 replicas, 5,000 rounds": ("random-table", TABLE),
    "- ten times the replicas": ("random-table", TABLE | {"replicas": 5120}),
    "- ten times the rounds": ("random-table", TABLE | {"episodes": 50_000}),
    "- ten times the leader's actions": ("random-table", TABLE | sized(rows=100)),
    "- ten times the follower's actions": ("random-table", TABLE | sized(columns=100)),
    "MDP of 10 states, 64 replicas, 500 episodes": ("random-mdp", MDP),
    "- ten times the states": ("random-mdp", MDP | sized(states=100)),
    "`paper`, 10x10, 4,096 replicas, 50,000 rounds": (
        "random-table",
        {"team": "paper", "replicas": 4096, "episodes": 50_000},
    ),
    "1,000x1,000 table, 16 replicas, 20,000 rounds": (
        "random-table",
        {"replicas": 16, "episodes": 20_000} | sized(rows=1000, columns=1000),
    ),
    "Sparse MDP of 1,000 states, 10 stages, 8 replicas, 2,000 episodes": (
        "random-mdp",
        {"replicas": 8, "episodes": 2000} | sized(states=1000, horizon=10),
    ),
}


def starting(repeats: int) -> None:
    header("Command", "Seconds")
    commands = {}
    for how, tiny in {"": TINY, " with `--in-process`": [*TINY, "--in-process"]}.items():
        with tempfile.TemporaryDirectory() as cache:
            first = execute(tiny, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        row(f"A tiny run{how}, the first time", f"{first.seconds:.2f}")
        commands[f"A tiny run{how}, once compiled"] = tiny
    commands["`unspoken --help`"] = [*UNSPOKEN, "--help"]
    commands["The demo, once compiled"] = [*UNSPOKEN, "run"]
    for name, command in commands.items():
        execute(command)
        row(name, f"{statistics.median(execute(command).seconds for _ in range(repeats)):.2f}")


def growing(_: int) -> None:
    header("Run", "Seconds in all", "Steps/s", "Peak MB")
    commands = {name: run_command(scenario, keys) for name, (scenario, keys) in RUNS.items()}
    for rounds in (10**5, 10**7):
        keys = {"team": "paper", "replicas": 20, "episodes": rounds}
        name = f"`paper`, 10x10, 20 replicas, {rounds:,} rounds, `--in-process`"
        commands[name] = run_command("random-table", keys, "--in-process")
    for name, command in commands.items():
        execute([*command, "--episodes=1"])  # Compiles.
        cost = execute(command, watch_memory=True)
        speed = json.loads(cost.output)["steps_per_second"]
        row(name, f"{cost.seconds:.1f}", rounded(speed), rounded(cost.peak_bytes / 1e6))


main = in_parts(__doc__, starting, growing)
