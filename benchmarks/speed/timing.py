"""Runs contenders in turn, and takes medians. The speed benchmarks are built from this."""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import click
import psutil

UNSPOKEN = [sys.executable, "-m", "unspoken"]

repeats = click.option("--repeats", default=3, help="Each figure is the median of so many runs.")


@dataclass(frozen=True)
class Speed:
    """Steps of all replicas together, for each second of stepping."""

    wall: float
    cpu: float = float("nan")
    """For each CPU second, over all processes."""


@dataclass(frozen=True)
class Cost:
    """Of a whole command, start-up included."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """The largest sum of the resident memory of its processes. 0 unless it was watched."""
    output: str


def execute(command: Sequence[Any], watch_memory: bool = False, **options: Any) -> Cost:
    """Run a command in an empty folder."""
    cpu, began, peak = _children_cpu(), time.perf_counter(), 0
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile("w+") as output,
        tempfile.TemporaryFile("w+") as errors,
    ):
        words = list(map(str, command))
        process = subprocess.Popen(words, stdout=output, stderr=errors, cwd=folder, **options)
        while watch_memory and process.poll() is None:
            peak = max(peak, _resident(process.pid))
            time.sleep(0.05)
        status, seconds = process.wait(), time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        if status:
            raise click.ClickException(f"{' '.join(words)} failed:\n{errors.read()}")
        return Cost(seconds, _children_cpu() - cpu, peak, output.read())


def settings(keys: Mapping[str, Any]) -> list[str]:
    return [f"--set={key}={json.dumps(value)}" for key, value in {"seed": 1, **keys}.items()]


def run_command(scenario: Any, keys: Mapping[str, Any], *flags: str) -> list[Any]:
    return [*UNSPOKEN, "run", scenario, "--json", *settings(keys), *flags]


def ours(scenario: Any, keys: Mapping[str, Any], *flags: str) -> Speed:
    """Time `unspoken run`. The CPU time of starting, from a run of one episode, is left out."""
    idle = execute(run_command(scenario, {**keys, "episodes": 1}, *flags))
    full = execute(run_command(scenario, keys, *flags))
    summary = json.loads(full.output)
    steps = summary["replicas"] * summary["episodes"] * keys.get("environment.horizon", 1)
    return Speed(summary["steps_per_second"], steps / (full.cpu_seconds - idle.cpu_seconds))


def stepping(scenario: Any, keys: Mapping[str, Any], *flags: str) -> Speed:
    """Time `unspoken run` by the clock alone."""
    return Speed(
        json.loads(execute(run_command(scenario, keys, *flags)).output)["steps_per_second"]
    )


def interleaved(contenders: Mapping[str, Callable[[], Speed]], repeats: int) -> dict[str, Speed]:
    """Run each once, and again, and so on, so that a slow spell of the machine hits them all."""
    rounds = [{name: run() for name, run in contenders.items()} for _ in range(repeats)]
    return {
        name: Speed(
            statistics.median(speeds[name].wall for speeds in rounds),
            statistics.median(speeds[name].cpu for speeds in rounds),
        )
        for name in contenders
    }


def in_parts(about: str | None, *studies: Callable[[int], None]) -> click.Command:
    """A command that runs the named studies, or all, each with the number of repeats."""
    by_name = {study.__name__: study for study in studies}

    @click.command(help=about)
    @click.argument("parts", nargs=-1, type=click.Choice(list(by_name)))
    @repeats
    def main(parts: tuple[str, ...], repeats: int) -> None:
        for part in parts or by_name:
            by_name[part](repeats)

    return main


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _resident(pid: int) -> int:
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        return sum(process.memory_info().rss for process in (root, *root.children(recursive=True)))
    return 0
