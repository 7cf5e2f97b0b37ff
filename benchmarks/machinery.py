"""What encryption, latency, recovery, recording and more seats cost."""

import json
import socket
import subprocess
import tempfile
import time
from functools import partial
from typing import Any

from timing import (
    UNSPOKEN,
    Speed,
    execute,
    header,
    in_parts,
    interleaved,
    rounded,
    row,
    settings,
    stepping,
)
from unspoken_protocol.channel import Channel, RoundTrips
from unspoken_protocol.inbox import Inbox
from unspoken_protocol.messages import Start, Step

REPLICAS = 4096
PLAIN = {"team": "paper", "replicas": REPLICAS, "episodes": 20_000}
VARIANTS = {
    "No checkpoints": {"recovery.checkpoint_every": 10**9},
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


def bookkeeping_seconds(steps: int = 100_000) -> float:
    """The time that two seats spend in a step on numbering, keeping and acknowledging messages."""

    class NoCodec:
        def encode(self, message: Any) -> Any:
            return message

    channel, inbox = Channel(NoCodec(), 0, 0, RoundTrips(1.0)), Inbox(lambda _: (), "token")
    channel.greet(inbox.hello(0.0))
    (start,) = channel.outgoing(0.0)
    assert isinstance(start, Start)
    channel.acknowledge(inbox.receive(start), 0.0)
    messages = [Step(number, None, object()) for number in range(1, 2 * steps + 1)]
    began = time.perf_counter()
    for message in messages:
        channel.post(message)
        (frame,) = channel.outgoing(0.0)
        channel.acknowledge(inbox.receive(frame), 0.0)
    return (time.perf_counter() - began) / steps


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
    share = bookkeeping_seconds() / (REPLICAS / plain)
    print(f"\nNumbering, keeping and acknowledging messages takes {share:.1%} of a step.")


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


if __name__ == "__main__":
    in_parts(__doc__, features, seats)()
