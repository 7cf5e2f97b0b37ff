"""What the simple form adds to a learner's own time, for each replica and step.

A follower that does nothing is run with the real command, and compared with the built-in `random`
follower, whose kernel takes a few nanoseconds a replica. The difference is all that the simple form
costs: views, feedback, calls, the check of each action and the transcript kept for replay.
"""

import tempfile
from functools import partial
from pathlib import Path

import click

from benchmarks.speed import timing
from benchmarks.tables import header, row

IDLE = """
class Idle:
    def __init__(self, briefing): pass
    def act(self, view): return 0
    def learn(self, feedback): pass
"""
PROBLEMS = {"bandit": ("needle", 1), "MDP": ("random-mdp", 5)}
"""A built-in scenario, and its horizon."""
MOST_STEPS = 20_000


@click.command(help=__doc__)
@timing.repeats
@click.option("--replicas", "sizes", multiple=True, type=int, default=(1, 8, 64, 1024))
@click.option("--work", default=1_000_000, help="Steps of all replicas together, in each run.")
@click.option("--in-process", is_flag=True, help="Leave out the sockets, and their noise.")
def main(repeats: int, sizes: tuple[int, ...], work: int, in_process: bool) -> None:
    header("Problem", "Replicas", "Built-in, µs", "Simple form, µs", "Added, µs")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "idle.py")
        file.write_text(IDLE)
        for problem, (scenario, horizon) in PROBLEMS.items():
            for replicas in sizes:
                episodes = max(1, min(MOST_STEPS, work // replicas) // horizon)
                keys = {"team": "random", "replicas": replicas, "episodes": episodes}
                flags = ["--in-process"] * in_process
                contenders = {
                    name: partial(timing.stepping, scenario, keys | {"follower": name}, *flags)
                    for name in ("random", f"{file}:Idle")
                }
                speeds = timing.interleaved(contenders, repeats).values()
                built_in, simple = (1e6 / speed.wall for speed in speeds)
                figures = (f"{us:.2f}" for us in (built_in, simple, simple - built_in))
                row(problem, f"{replicas:,}", *figures)
