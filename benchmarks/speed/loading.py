"""How long users' files take to become problems: a million measurements, and a million means."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.speed.timing import repeats
from benchmarks.tables import header, rounded, row
from unspoken.problems import build_problem

SAMPLES = {"kind": "samples", "actions": ["region", "plan"], "reward": "latency"}


def files(rows: int) -> Iterator[tuple[str, dict[str, Any], bytes]]:
    """Each file's description, its keys in a scenario, and its content."""
    rng = np.random.default_rng(1)
    columns = (*rng.integers(30, size=(2, rows)).tolist(), rng.gamma(2, 40, rows).tolist())
    columns[-1][-1] = 0.5  # In a small file, "0,500" may be all that shows a comma to be decimal.
    lines = (
        f"{number},région {region},plan {plan},{latency:.3f}\n"
        for number, (region, plan, latency) in enumerate(zip(*columns, strict=True))
    )
    samples = "request,region,plan,latency\n" + "".join(lines)
    yield f"{rows:,} rows of samples", SAMPLES, samples.encode()
    european = samples.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    yield "- with semicolons, decimal commas, Windows-1252", SAMPLES, european.encode("cp1252")
    side = round(rows**0.5)
    means = rng.random((side, side)).round(4).tolist()
    table = "".join(f",b{column}" for column in range(side)) + "".join(
        f"\na{number},{','.join(map(str, line))}" for number, line in enumerate(means)
    )
    yield f"a table of {side:,} x {side:,}", {"kind": "table"}, table.encode()


def load(environment: dict[str, Any]) -> tuple[float, float]:
    """Return the seconds by the clock, and those of CPU."""
    wall, cpu = time.perf_counter(), time.process_time()
    build_problem(environment)
    return time.perf_counter() - wall, time.process_time() - cpu


@click.command(help=__doc__)
@click.option("--rows", default=1_000_000, help="Of samples; the table has as many cells.")
@repeats
def main(rows: int, repeats: int) -> None:
    header("File", "MB", "Seconds", "CPU seconds")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for name, keys, content in files(rows):
            path.write_bytes(content)
            times = [load({**keys, "file": str(path)}) for _ in range(repeats)]
            medians = map(statistics.median, zip(*times, strict=True))
            row(name, rounded(len(content) / 1e6), *map(rounded, medians))
