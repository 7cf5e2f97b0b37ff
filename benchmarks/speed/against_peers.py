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

from benchmarks.folders import PEERS_FOLDER, ROOT, SUITE_FOLDER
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
    target: float
    flags: tuple[str, ...] = ()


def seeds(*counts: int) -> tuple[str, ...]:
    return tuple(f"--seeds {count} --steps {min(20_000, 8_000_000 // count)}" for count in counts)


def mdp(
    size: tuple[int, int, int], replicas: int, target: float, episodes: int, *flags: str
) -> Comparison:
    """Every state can follow every other, as in the peer's MDP."""
    states, actions, horizon = size
    sizes = {"states": states, "successors": states, "horizon": horizon}
    sizes |= {"rows": actions, "columns": actions}
    keys = {"replicas": replicas, "episodes": episodes}
    keys |= {f"environment.{key}": size for key, size in sizes.items()}
    arguments = f"--states {states} --actions {actions**2} --horizon {horizon}"
    peer = Peer("rlberry UCBVI", "rlberry", (f"{arguments} --episodes {min(episodes, 5000)}",))
    name = f"`default`, {states} states, {actions}x{actions}, {horizon} stages"
    return Comparison(named(name, replicas, flags), "random-mdp", keys, peer, target, flags)


def bandit(team: str, replicas: int, peer: Peer, target: float, *flags: str) -> Comparison:
    keys = {"team": team, "replicas": replicas, "episodes": 20_000}
    return Comparison(named(f"`{team}`", replicas, flags), TABLE, keys, peer, target, flags)


def loop(name: str, team: dict[str, str], replicas: int, rounds: int, target: float) -> Comparison:
    """The compiled loop, beside the one written by hand with as many seeds and rounds."""
    peer = Peer("numba loop", "numba_loop", (f"--seeds {replicas} --steps {rounds}",))
    keys = team | {"replicas": replicas, "episodes": rounds}
    name = named(f"{name}, {rounds:,} rounds", replicas, IN_PROCESS)
    return Comparison(name, TABLE, keys, peer, target, IN_PROCESS)


def named(name: str, replicas: int, flags: tuple[str, ...]) -> str:
    return ", ".join([name, f"{replicas:,} replica{'s' * (replicas > 1)}", *flags])


IN_PROCESS = ("--in-process",)
EXAMPLE = ROOT / "examples" / "compiled_ucb.py"
OWN_PAIR = {f"{seat}.algorithm": f"{EXAMPLE}:{seat.title()}" for seat in ("leader", "follower")}
COMPARISONS = [
    bandit("paper", 4096, Peer("NumPy loop", "numpy_reference", seeds(256, 512, 1024, 4096)), 2),
    bandit("default", 1024, Peer("xbandits", "xbandits", seeds(100, 256)), 4),
    bandit("paper", 1, Peer("dm_env_rpc", "dm_env_rpc", ("--steps 5000",), steps_a_round=2), 4),
    mdp((10, 3, 5), 1024, 20, 5000),
    mdp((50, 5, 10), 64, 4, 2000),
    loop("`paper`", {"team": "paper"}, 64, 50_000, 2),
    loop("`paper`", {"team": "paper"}, 1024, 50_000, 2),
    loop("`paper`", {"team": "paper"}, 64, 10**6, 2),
    loop("`paper`", {"team": "paper"}, 1, 10**7, 0.8),
    loop("`default`", {}, 64, 50_000, 0.6),
    loop("`default`", {}, 1024, 50_000, 0.6),
    loop("A user's compiled pair", OWN_PAIR, 64, 10**6, 0.7),
    mdp((10, 3, 5), 1, 20, 500_000, *IN_PROCESS),
    mdp((10, 3, 5), 64, 100, 5000, *IN_PROCESS),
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
        f"**{us.wall / them.wall:.2f}**",
        str(comparison.target),
        f"{us.cpu / them.cpu:.2f}",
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
