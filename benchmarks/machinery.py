"""What encryption, latency, recovery, recording and more seats cost."""

import json
import socket
import statistics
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
from unspoken.casting import cast
from unspoken.sources import open_source
from unspoken_environment.plan import Plan
from unspoken_protocol.channel import Channel, RoundTrips
from unspoken_protocol.inbox import Inbox
from unspoken_protocol.messages import Step

REPLICAS = 4096
MESSAGES_A_STEP = 3
"""That the environment sends: the leader's, and the follower's feedback and view."""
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


def bookkeeping_seconds(plan: Plan) -> float:
    """The time that a step spends on numbering, keeping and acknowledging its messages.

    Frames of the real size are made and kept from one checkpoint to the next, as in the run.
    """
    size = sum(seat.briefing.step_bytes for seat in plan.seats) // MESSAGES_A_STEP

    class Padding:
        def encode(self, message: Any) -> Any:
            return message, b"." * size

    def exchange() -> None:
        for message, _ in channel.outgoing(0.0):
            channel.acknowledge(inbox.receive(message), 0.0)

    channel, inbox = Channel(Padding(), 0, 0, RoundTrips(1.0)), Inbox(lambda _: (), "token")
    channel.greet(inbox.hello(0.0))
    exchange()
    began = time.perf_counter()
    for number in range(1, MESSAGES_A_STEP * plan.episodes + 1):
        channel.post(Step(number, None, object()))
        exchange()
        if number % (MESSAGES_A_STEP * plan.checkpoint_every) == 0:
            channel.forget_up_to(number, number)
    return (time.perf_counter() - began) / plan.episodes


def recovery(repeats: int) -> None:
    """A few percent would be lost in a machine's drift, so checkpoints are timed in bulk."""
    plan = cast(open_source("random-table").overridden(PLAIN)).plan
    often = PLAIN | {"episodes": 1000, "recovery.checkpoint_every": 10}
    runs = {"plain": PLAIN, "often": often}
    speeds = interleaved(
        {k: partial(stepping, "random-table", v) for k, v in runs.items()}, repeats
    )
    step = REPLICAS / speeds["plain"].wall
    checkpoint = (REPLICAS / speeds["often"].wall - step) * often["recovery.checkpoint_every"]
    checkpoints = (plan.episodes - 1) // plan.checkpoint_every
    shares = {
        f"{checkpoints} checkpoints, of {1000 * checkpoint:.0f} ms each": (
            checkpoints * checkpoint / plan.episodes
        ),
        "Numbering, keeping and acknowledging messages": statistics.median(
            bookkeeping_seconds(plan) for _ in range(repeats)
        ),
    }
    header(f"`paper`, {REPLICAS:,} replicas, {plan.episodes:,} rounds", "Of the time")
    for name, seconds in (shares | {"In all": sum(shares.values())}).items():
        row(name, f"{seconds / step:.1%}")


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


if __name__ == "__main__":
    in_parts(__doc__, features, recovery, seats)()
