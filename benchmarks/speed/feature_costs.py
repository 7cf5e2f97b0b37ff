"""What encryption, latency, recording and more seats cost."""

import json
import socket
import subprocess
import tempfile
from functools import partial
from typing import Any

from benchmarks.speed.timing import (
    UNSPOKEN,
    Speed,
    execute,
    in_parts,
    interleaved,
    settings,
    stepping,
)
from benchmarks.tables import header, rounded, row

REPLICAS = 4096
PLAIN = {"team": "paper", "replicas": REPLICAS, "episodes": 20_000}
VARIANTS = {
    "5 ms of latency on each link": {"network.latency_ms": 5, "episodes": 200},
    "5% of messages dropped": {"network.drop": 0.05, "episodes": 3000},
    "Feedback 10 episodes late": {"feedback.delay": 10, "episodes": 5000},
}


def over_tcp(scenario: str, keys: dict[str, Any]) -> Speed:
    """Each role is its own command, as on three hosts."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        place = ["--host", "127.0.0.1", "--port", probe.getsockname()[1]]
    with tempfile.TemporaryDirectory() as folder:
        execute([*UNSPOKEN, "tickets", scenario, *settings(keys), *place, "--out", folder])
        agents = [
            subprocess.Popen(
                [*UNSPOKEN, role, f"{folder}/{role}.ticket", "--state", f"{folder}/{role}"],
                stderr=subprocess.DEVNULL,
            )
            for role in ("leader", "follower")
        ]
        try:
            done = execute([*UNSPOKEN, "environment", f"{folder}/environment.ticket", "--json"])
        finally:
            for agent in agents:
                agent.kill()
                agent.wait()
    return Speed(json.loads(done.output)["steps_per_second"])


def features(repeats: int) -> None:
    table = partial(stepping, "random-table")
    speeds = interleaved(
        {
            "As it comes": partial(table, PLAIN),
            "Encrypted tcp on loopback": partial(over_tcp, "random-table", PLAIN),
            "`--record`": partial(table, PLAIN | {"episodes": 5000}, "--record"),
            **{name: partial(table, PLAIN | keys) for name, keys in VARIANTS.items()},
        },
        repeats,
    )
    plain = speeds["As it comes"].wall
    header(f"`paper`, {REPLICAS:,} replicas", "Steps/s", "Of the plain speed")
    for name, speed in speeds.items():
        row(name, rounded(speed.wall), f"{speed.wall / plain:.0%}")


def seats(repeats: int) -> None:
    keys = {"replicas": 256, "episodes": 3000}
    stars = {
        f"Star|{count + 1}": partial(
            stepping, "random-star", keys | {"environment.followers": count}
        )
        for count in (1, 2, 4, 8, 16, 32)
    }
    sizes = keys | {"environment.rows": 3, "environment.columns": 3}
    chains = {
        f"Chain|{depth}": partial(stepping, "random-table", sizes | {"environment.depth": depth})
        for depth in (2, 3, 4, 6)
    }
    header("`default`, 256 replicas", "Seats", "A step, µs", "For each seat")
    for name, speed in interleaved(stars | chains, repeats).items():
        (kind, count), step = name.split("|"), 1e6 * keys["replicas"] / speed.wall
        row(kind, count, rounded(step), rounded(step / int(count)))


main = in_parts(__doc__, features, seats)
