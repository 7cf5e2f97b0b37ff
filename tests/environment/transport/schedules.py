"""Plays seeded fault schedules against the real run, remote agents, fault injector and protocol.

    PYTHONPATH=tests python -m environment.transport.schedules --count 100000
    PYTHONPATH=tests python -m environment.transport.schedules --first SEED --count 1

Only the clock, the sockets, the disk and the learners are stand-ins.
"""

import argparse
import random
import time
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from environment.transport.virtual_network import Killed, Network, Witness
from unspoken.scenario.resolve import resolve
from unspoken.scenario.source import open_source
from unspoken_environment.agents import InProcess
from unspoken_environment.plan import Faults
from unspoken_environment.run import Run
from unspoken_environment.transport.remote_agents import RemoteAgents
from unspoken_environment.transport.restarts import Restarts
from unspoken_protocol.tickets import Endpoint

SMALL = {"replicas": 3, "seed": 1, "environment.rows": 3, "environment.columns": 3}
STRUCTURES = {
    "pair": ("needle", {"episodes": 12}),
    "late pair": ("needle", {"episodes": 12, "feedback": {"delay": [0, 3], "loss": 0.2}}),
    "central": ("needle", {"episodes": 12, "team": "central-ucb"}),
    "chain": ("chain", {"episodes": 8}),
    "star": ("random-star", {"episodes": 8, "environment.followers": 3}),
    "general-sum": ("random-table", {"episodes": 12, "environment.general_sum": True}),
    "mdp": ("random-mdp", {"episodes": 6, "environment.states": 3, "environment.horizon": 2}),
}
DEAF = SimpleNamespace(say=lambda text: None, progress=lambda episodes: None)


class Disk:
    """Stands in for the environment's checkpoints and journal. It may die around a write."""

    def __init__(self, network):
        self._network, self._saved, self._journals = network, {}, defaultdict(list)

    def journal(self, path):
        entries = self._journals[path]
        return SimpleNamespace(append=entries.append, read=lambda kind: map(tuple, entries))

    def episodes(self):
        return sorted(self._saved)

    def write(self, episode, arrays):
        self._network.environment_may_die()
        self._saved[episode] = arrays
        self._network.environment_may_die()

    def restore(self, episode, into):
        into.load(self._saved[episode])


@cache
def clean_run(structure, checkpoint_every):
    """The ticket, and the digests and learners of its run with no network at all."""
    name, settings = STRUCTURES[structure]
    settings = {**SMALL, **settings, "recovery.checkpoint_every": checkpoint_every}
    spec = resolve(open_source(name).overridden(settings))
    ticket = spec.environment_ticket("run", [Endpoint("virtual")] * len(spec.learners), False)
    witnesses = [Witness(seat.briefing) for seat in ticket.plan.seats]
    run = Run(ticket, None, None, DEAF, linked=True)
    run.play(InProcess([witness.apply for witness in witnesses]))
    return ticket, run.tracker.snapshot.digests.tolist(), witnesses


def draw_faults(rng):
    start = rng.uniform(0, 0.3)
    return Faults(
        latency_ms=rng.choice([0, 0, 1, 20]),
        jitter_ms=rng.choice([0, 0, 2, 50]),
        drop=rng.choice([0, 0, 0.05, 0.2, 0.4]),
        duplicate=rng.choice([0, 0, 0.1, 0.6]),
        outages=rng.choice([(), (), ((start, start + rng.uniform(0, 4)),)]),
    )


def draw_failures(rng, seats):
    """Kills and freezes of one role or several, often close together, so as to hit a recovery."""
    roles, failures, moment = ["environment", *range(seats)], {}, 0
    for _ in range(rng.choice([0, 1, 1, 2, 3, 6])):
        moment += rng.randint(1, rng.choice([6, 30, 120]))
        victims = rng.sample(roles, rng.choice([1, 1, 1, 2, len(roles)]))
        failures[moment] = (rng.choice(["kill", "kill", "kill", "freeze"]), victims)
    return failures


def play(seed):
    """Play one schedule, check it against the clean run, and count what happened in it."""
    rng = random.Random(seed)
    ticket, digests, witnesses = clean_run(rng.choice(list(STRUCTURES)), rng.choice([1, 2, 5]))
    seats = ticket.plan.seats
    # The key seeds the world as well as the faults, so only the links get a new one.
    plan = replace(ticket.plan, key=str(seed), faults=tuple(draw_faults(rng) for _ in seats))
    wired = replace(ticket, plan=plan, seal="")
    briefings, stragglers = [seat.briefing for seat in seats], rng.choice([0, 0, 0.02, 0.2])
    network = Network(rng, briefings, stragglers, draw_failures(rng, len(seats)))
    run = _play_to_end(ticket, wired, network)

    restarts = run.restarts.by_role()["environment"]
    assert run.tracker.snapshot.digests.tolist() == digests, "the digests differ"
    for host, clean in zip(network.hosts, witnesses, strict=True):
        assert host.witness.memory in (clean.memory, None), "a learner was told something else"
        if host.lives == 1 and not restarts:
            assert host.witness.steps == clean.steps, "a learner that never died repeated a step"
    stats = run.stats
    return Counter(
        dropped=int(stats.dropped.sum()),
        duplicated=int(stats.duplicated.sum()),
        retransmitted=int(stats.retransmissions.sum()),
        agent_restarts=sum(host.lives - 1 for host in network.hosts),
        environment_restarts=restarts,
    )


def _play_to_end(ticket, wired, network):
    disk = Disk(network)
    with (
        patch.multiple(Run.__module__, Checkpoints=lambda *_: disk, Journal=disk.journal),
        patch.multiple(Restarts.__module__, Journal=disk.journal),
    ):
        while True:
            run = Run(ticket, Path("nowhere"), None, DEAF, linked=True)
            run.stats.seconds = 0.0  # Real seconds, which would shift the outages.
            try:
                run.play(RemoteAgents(wired, network, run.stats, DEAF.say, run.restarts))
            except Killed:
                network.wait(network.rng.uniform(0.01, 1.5))
                if network.rng.random() < 0.5:  # Otherwise the agents' sockets kept them.
                    network.arrivals.clear()
            else:
                return run


def play_all(seeds):
    happened = Counter()
    for seed in seeds:
        try:
            happened += play(seed)
        except Exception as error:
            replay = f"PYTHONPATH=tests python -m {__spec__.name} --first {seed} --count 1"
            raise AssertionError(f"schedule {seed} failed; replay it with `{replay}`") from error
    return happened


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    given = parser.parse_args()
    counts = play_all(range(given.first, given.first + given.count))
    print(f"{given.count:,} schedules passed in {time.process_time():.0f} s of CPU time")
    print(", ".join(f"{count:,} {what.replace('_', ' ')}" for what, count in counts.items()))
