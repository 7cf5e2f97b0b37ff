"""Timing and patience, on a virtual clock, where both bounds can be asserted."""

import random

import pytest

from environment.transport.schedules import DEAF
from environment.transport.virtual_network import Network
from unspoken.scenario.resolve import resolve
from unspoken.scenario.source import open_source
from unspoken_environment.run import Run
from unspoken_environment.transport.remote_agents import RemoteAgents
from unspoken_protocol.tickets import Endpoint
from unspoken_runtime.errors import RunError


class Scene:
    def __init__(self, scenario="needle", failures=(), **keys):
        spec = resolve(open_source(scenario).overridden({"replicas": 2, "seed": 1, **keys}))
        seats = spec.plan.seats
        self.ticket = spec.environment_ticket("run", [Endpoint("there")] * len(seats), False)
        self.network = Network(random.Random(0), [s.briefing for s in seats], 0, dict(failures))
        self.run, self.said = Run(self.ticket, None, None, DEAF, linked=True), []

    def play(self):
        """Return the seconds that the run took, once every agent was up."""
        self.network.wait(1.0)
        stats = self.run.stats
        self.run.play(
            RemoteAgents(self.ticket, self.network, stats, self.said.append, self.run.restarts)
        )
        return self.network.now() - 1.0


@pytest.mark.parametrize(("scenario", "turns"), [("needle", 2), ("random-star", 2), ("chain", 3)])
@pytest.mark.parametrize("latency_ms", [5, 150])
def test_a_step_takes_one_round_trip_for_each_turn_and_no_more(scenario, turns, latency_ms):
    keys = {"episodes": 200, "recovery": {"checkpoint_every": 50}}
    scene = Scene(scenario, network={"latency_ms": latency_ms}, **keys)
    assert scene.play() / 200 == pytest.approx(turns * 2 * latency_ms / 1000, rel=0.04)
    assert "retransmissions" not in scene.run.outcome().facts.incidents


def test_messages_are_dropped_and_duplicated_as_often_as_set_and_on_that_link_alone():
    scene = Scene(episodes=1500, network={"follower": {"drop": 0.2, "duplicate": 0.1}})
    scene.play()
    incidents = scene.run.outcome().facts.incidents
    assert {seat for counts in incidents.values() for seat in counts} == {"follower"}
    dropped, doubled = (incidents[f"{k}_messages"]["follower"] for k in ("dropped", "duplicated"))
    sent = 1500 + incidents["retransmissions"]["follower"]
    launched = sent * (1 + 0.8 * 1.1)  # Each copy that arrives is answered.
    assert dropped == pytest.approx(0.2 * launched, rel=0.1)
    assert doubled == pytest.approx(0.8 * 0.1 * launched, rel=0.15)


def test_a_restarted_agent_replays_at_most_two_checkpoints_and_the_others_nothing():
    keys = {"episodes": 400, "recovery": {"checkpoint_every": 10}}
    clean, crashed = Scene(**keys), Scene(failures={2000: ("kill", [1])}, **keys)
    clean.play(), crashed.play()
    hosts = zip(clean.network.hosts, crashed.network.hosts, strict=True)
    leader, follower = (after.witness.steps - before.witness.steps for before, after in hosts)
    assert leader == 0
    assert 0 < follower <= 22


def test_a_seat_that_never_comes_back_is_mentioned_once_and_given_up_on_in_time():
    outage = {"at_s": 0.01, "for_s": 1e6}
    scene = Scene(network={"follower": {"outages": [outage]}}, recovery={"patience_s": 40})
    with pytest.raises(RunError, match="the follower at there stopped answering; gave up after 40"):
        scene.play()
    assert scene.network.now() == pytest.approx(41, abs=0.5)
    assert scene.said == ["still waiting for the follower at there, for up to 40 s"]


def test_an_agent_that_dies_at_the_same_step_in_every_life_does_not_hold_the_run_for_ever():
    scene = Scene(recovery={"patience_s": 40})
    host = scene.network.hosts[1]
    apply = host.witness.apply

    def apply_or_die(message):
        if message.number == 30:
            host.kill()
        return apply(message) if message.number < 30 else None

    host.witness.apply = apply_or_die
    with pytest.raises(RunError, match="the follower at there keeps dying"):
        scene.play()
    assert scene.network.now() < 60


@pytest.mark.parametrize("drop", [0, 0.2])
def test_a_large_message_is_not_sent_again_and_again_while_it_takes_20_s_to_arrive(drop):
    scene = Scene(episodes=1, replicas=10_000, network={"follower": {"drop": drop}})
    network, send, large = scene.network, scene.network.send, []

    def send_slowly(seat, frame):
        if seat == 1 and len(frame) > 10_000:
            large.append(frame)
            network.after(20, send, seat, frame)
        else:
            send(seat, frame)

    network.send = send_slowly
    assert scene.play() > 40
    assert len(set(large)) == 2  # A view, and its feedback.
    assert len(large) <= (4 if drop else 2)
