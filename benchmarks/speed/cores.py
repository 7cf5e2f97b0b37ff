"""What the roles gain by sharing a core, on an idle machine or beside a busy process.

To measure it under a CPU quota, start this command under one.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import click

from benchmarks.speed.timing import execute, repeats, run_command
from benchmarks.tables import header, row

RUNS = {
    "`paper`, 1 replica": {"team": "paper", "replicas": 1, "episodes": 10_000},
    "`default`, 64 replicas": {"replicas": 64, "episodes": 8000},
    "`paper`, 4,096 replicas": {"team": "paper", "replicas": 4096, "episodes": 4000},
}
CANNOT_PIN = "import os\ndel os.sched_setaffinity\n"
"""As a `sitecustomize` module, this makes every role leave its cores to the system."""
BUSY = """
import select, sys, time
rounds, began = 0, time.perf_counter()
while not select.select([sys.stdin], [], [], 0)[0]:
    rounds += sum(range(100_000)) > 0
print(rounds / (time.perf_counter() - began))
"""


def speeds(keys: dict[str, Any], busy: bool, **variables: str) -> tuple[float, float]:
    """Return the run's steps a second, and the busy process's rounds a second meanwhile."""
    command = [sys.executable, "-c", BUSY if busy else "print(1)"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        cost = execute(run_command("random-table", keys), env=os.environ | variables)
        return json.loads(cost.output)["steps_per_second"], float(other.communicate()[0])


@click.command(help=__doc__)
@click.option("--busy", is_flag=True, help="Keep one other process busy meanwhile.")
@repeats
def main(busy: bool, repeats: int) -> None:
    header("Run", "Gain", "Least gain", *["The busy process's gain"] * busy)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(CANNOT_PIN)
        for name, keys in RUNS.items():
            ours, theirs = [], []
            for _ in range(repeats):
                shared, free = speeds(keys, busy), speeds(keys, busy, PYTHONPATH=folder)
                ours.append(shared[0] / free[0])
                theirs.append(shared[1] / free[1])
            gains = [statistics.median(ours), min(ours), *[statistics.median(theirs)] * busy]
            row(name, *(f"{gain:.2f}" for gain in gains))
