"""What a sweep gains from a second core, and what its runs and their parts cost.

`cores` and `overhead` go by the clock; each exits with 1 if it misses its target.
"""

import json
import os
import pickle
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click

import unspoken
from benchmarks.speed.timing import UNSPOKEN, Cost, execute, ours, run_command
from benchmarks.tables import header, rounded, row
from unspoken.scenario.source import open_source
from unspoken.sweeps.cluster import local_cluster
from unspoken.sweeps.grid import build_grid
from unspoken.sweeps.jobs import LARGEST_PART, RequestBuilder, Task, check_jobs
from unspoken.sweeps.parts import missing_parts
from unspoken.sweeps.store import Store
from unspoken.sweeps.worker import PartResult

LEAST_GAIN, MOST_OVERHEAD = 1.7, 0.050


@click.group(help=__doc__)
def main() -> None:
    execute(run_command("needle", {"episodes": 1}, "--in-process"))  # Compiles the kernels.


def sweep(runs: int, keys: dict[str, Any], **options: Any) -> Cost:
    """The whole command, from its start to its tables and page."""
    seeds = ",".join(map(str, range(runs)))
    command = [*UNSPOKEN, "sweep", "needle", f"--vary=seed={seeds}", "--in-process", "--json"]
    return execute([*command, *(f"--{key}={value}" for key, value in keys.items())], **options)


@main.command()
@click.option("--runs", default=40)
@click.option("--episodes", default=60_000)
def cores(runs: int, episodes: int) -> None:
    """The same sweep, held to one core and then to two."""
    allowed = sorted(os.sched_getaffinity(0))
    if len(allowed) < 2:
        raise click.ClickException("this needs two cores")
    header("Cores", "Seconds", "For each run", "CPU seconds")
    timings = []
    for count in (1, 2):
        os.sched_setaffinity(0, allowed[:count])  # The sweep inherits it.
        timings.append(cost := sweep(runs, {"episodes": episodes, "replicas": 256}))
        row(str(count), *map(rounded, (cost.seconds, cost.seconds / runs, cost.cpu_seconds)))
    one, two = ([run["digests"] for run in json.loads(cost.output)["runs"]] for cost in timings)
    gain = timings[0].seconds / timings[1].seconds
    print(f"\nTwo cores are {gain:.2f} times as fast as one. Equal digests: {one == two}.")
    sys.exit(gain < LEAST_GAIN or one != two)


@main.command()
@click.option("--runs", default=1000)
def overhead(runs: int) -> None:
    """Runs of one step, so that all the time is overhead."""
    cost = sweep(runs, {"episodes": 1, "replicas": 1})
    header("Runs", "Seconds", "Milliseconds for each", "CPU milliseconds for each")
    each = (1000 * seconds / runs for seconds in (cost.seconds, cost.cpu_seconds))
    row(f"{runs:,}", rounded(cost.seconds), *map(rounded, each))
    sys.exit(cost.seconds / runs >= MOST_OVERHEAD)


@main.command()
@click.option("--replicas", default=1_000_000)
@click.option("--episodes", default=20_000)
def costs(replicas: int, episodes: int) -> None:
    """CPU times from which to estimate a run of `needle` on a large cluster."""
    header(
        "Replicas in a part",
        "Agents",
        f"CPU seconds for {episodes:,} episodes",
        "CPU seconds to start",
    )
    for size in (625, LARGEST_PART):
        for flags in ((), ("--in-process",)):
            keys = {"episodes": episodes, "replicas": size}
            stepping = size * episodes / ours("needle", keys, *flags).cpu
            start = execute(run_command("needle", {**keys, "episodes": 1}, *flags)).cpu_seconds
            row(
                f"{size:,}",
                "in process" if flags else "processes",
                *map(rounded, (stepping, start)),
            )
    _local_costs(replicas, 625)
    with local_cluster(1) as client:
        began = client.run_on_scheduler(time.process_time)
        unspoken.sweep(
            "needle", scheduler=client, episodes=1, replicas=200, split=1, in_process=True
        )
        spent = client.run_on_scheduler(time.process_time) - began
    row("CPU milliseconds of the scheduler for a part", rounded(1000 * spent / 200))


def _local_costs(replicas: int, size: int) -> None:
    """All that the user's machine does for such a run, with one real outcome for every part."""
    result = unspoken.run("needle", replicas=size, in_process=True)
    part_result = PartResult(result.outcome, result.description.versions, {})
    grid = build_grid(open_source("needle"), {}, {"replicas": replicas // size * size, "seed": 1})
    with tempfile.TemporaryDirectory() as scratch:
        builder, store = RequestBuilder(), Store(Path(scratch), "needle")
        (job,) = check_jobs(grid, False, False, size, Path(scratch), builder)
        store.match([job], builder)
        *parts, last = missing_parts(job.replicas, [], size, 1)
        began = time.process_time()
        for part in parts:
            request = pickle.dumps(builder.request(Task(job, part)))
            store.keep(job, part, part_result)
        kept = time.process_time()
        store.finish(Task(job, last), part_result)
        ended = time.process_time()
        stored = sum(file.stat().st_size for file in Path(scratch).glob("*/*"))
    header("Besides the workers", "")
    row("CPU milliseconds to pack and keep a part", rounded(1000 * (kept - began) / len(parts)))
    row("kB out and back", f"{len(request) // 1000} and {len(pickle.dumps(part_result)) // 1000}")
    row(f"CPU seconds to merge and write {len(job.replicas):,} replicas", rounded(ended - kept))
    row("MB on disk", rounded(stored / 1e6))
