"""Our steps a second beside those of the fastest peers, and beside the floor.

The floor is the `random` team on the same problem: the same messages, with no learning. Give the
numbers of rows to measure only those.
"""

import json
import sys
from dataclasses import dataclass
from functools import partial
from typing import Any

import click

from benchmarks.folders import PEERS_FOLDER, SUITE_FOLDER
from benchmarks.speed.timing import Speed, execute, interleaved, ours, repeats, stepping
from benchmarks.tables import header, rounded, row

TABLE = SUITE_FOLDER / "uniform.toml"


@dataclass(frozen=True)
class Peer:
    name: str
    script: str
    tries: tuple[str, ...]
    """Its arguments. The fastest of these counts."""
    steps_a_round: int = 1

    def time(self, arguments: str) -> Speed:
        script = PEERS_FOLDER / f"bench_{self.script}.py"
        command = [sys.executable, "-m", "uv", "run", "--script", script, *arguments.split()]
        report = json.loads(execute(command).output.splitlines()[-1])
        return Speed(
            *(report[key] / self.steps_a_round for key in ("steps_per_s", "steps_per_cpu_s"))
        )


@dataclass(frozen=True)
class Comparison:
    name: str
    scenario: Any
    keys: dict[str, Any]
    peer: Peer
    target: int
    flags: tuple[str, ...] = ()


def seeds(*counts: int) -> tuple[str, ...]:
    return tuple(f"--seeds {count} --steps {min(20_000, 8_000_000 // count)}" for count in counts)


def mdp(
    states: int, actions: int, horizon: int, replicas: int, target: int, episodes: int
) -> Comparison:
    """Every state can follow every other, as in the peer's MDP."""
    sizes = {"states": states, "successors": states, "horizon": horizon}
    sizes |= {"rows": actions, "columns": actions}
    keys = {"replicas": replicas, "episodes": episodes}
    keys |= {f"environment.{key}": size for key, size in sizes.items()}
    arguments = (
        f"--states {states} --actions {actions**2} --horizon {horizon} --episodes {episodes}"
    )
    name = (
        f"`default`, {states} states, {actions}x{actions}, {horizon} stages, {replicas:,} replicas"
    )
    return Comparison(
        name, "random-mdp", keys, Peer("rlberry UCBVI", "rlberry", (arguments,)), target
    )


def bandit(team: str, replicas: int, peer: Peer, target: int, *flags: str) -> Comparison:
    keys = {"team": team, "replicas": replicas, "episodes": 50_000 if flags else 20_000}
    name = ", ".join([f"`{team}`", f"{replicas:,} replica{'s' * (replicas > 1)}", *flags])
    return Comparison(name, TABLE, keys, peer, target, flags)


KL_UCB = Peer("SMPyBandits klUCB", "smpybandits", ("--policy klUCB",))
COMPARISONS = [
    bandit("paper", 4096, Peer("NumPy loop", "numpy_reference", seeds(256, 512, 1024, 4096)), 2),
    bandit("paper", 256, Peer("NumPy loop", "numpy_reference", seeds(100)), 2, "--in-process"),
    bandit("default", 1024, Peer("xbandits", "xbandits", seeds(100, 256)), 4),
    bandit("default", 1, KL_UCB, 4, "--in-process"),
    bandit("paper", 1, Peer("dm_env_rpc", "dm_env_rpc", ("--steps 5000",), steps_a_round=2), 4),
    mdp(states=10, actions=3, horizon=5, replicas=1024, target=20, episodes=5000),
    mdp(states=50, actions=5, horizon=10, replicas=64, target=4, episodes=2000),
]


def compare(comparison: Comparison, repeats: int) -> None:
    peer, flags = comparison.peer, comparison.flags
    speeds = interleaved(
        {
            "ours": partial(ours, comparison.scenario, comparison.keys, *flags),
            "floor": partial(
                stepping, comparison.scenario, comparison.keys | {"team": "random"}, *flags
            ),
            **{arguments: partial(peer.time, arguments) for arguments in peer.tries},
        },
        repeats,
    )
    us, floor = speeds["ours"], speeds["floor"]
    them = max((speeds[arguments] for arguments in peer.tries), key=lambda speed: speed.wall)
    row(
        comparison.name,
        rounded(us.wall),
        peer.name,
        rounded(them.wall),
        f"**{us.wall / them.wall:.1f}**",
        str(comparison.target),
        f"{us.cpu / them.cpu:.1f}",
        f"{floor.wall / us.wall:.2f}",
    )


@click.command(help=__doc__)
@click.argument("rows", nargs=-1, type=click.IntRange(1, len(COMPARISONS)))
@repeats
def main(rows: tuple[int, ...], repeats: int) -> None:
    header(
        *("Ours", "Steps/s", "Peer", "Steps/s", "Ratio", "Target"),
        *("Ratio by CPU time", "Step over floor"),
    )
    for number in rows or range(1, len(COMPARISONS) + 1):
        compare(COMPARISONS[number - 1], repeats)
