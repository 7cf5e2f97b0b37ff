"""Whole runs in which a link is slow, or breaks just as the run ends."""

import json
from pathlib import Path

import pytest
import zmq
from zmq.utils.monitor import recv_monitor_message

import unspoken as api
from tunnel import Tunnel
from wire import edited, ended, free_ports, role, seated, tickets

SMALL = {"episodes": 6, "replicas": 2, "seed": 1, "recovery.checkpoint_every": 2}
END_BYTES = 41
"""On the wire: 6 of MessagePack, 33 of CURVE and 2 of framing. Nothing else is as long."""


def holds_end(data):
    return b"\x00" + bytes([END_BYTES - 2]) + b"\x07MESSAGE" in data


@pytest.mark.slow
def test_a_run_whose_frames_take_12_s_each_finishes_and_sends_each_once():
    port, keys = free_ports(), {"episodes": 1, "replicas": 8000, "seed": 1, "team": "random"}
    issued = tickets("needle", keys, port=port)
    with (
        Tunnel(port + 1, bytes_per_second=2000) as tunnel,
        role(issued["environment"], "--json") as environment,
        role(issued["leader"]),
        role(edited(issued["follower"], address=tunnel.address)) as follower,
    ):
        printed = json.loads(ended(environment)[0])
        assert "lost the environment" not in ended(follower)[1]
    assert printed["digests"] == api.run("needle", in_process=True, **keys).digests
    assert 4 * 8000 < tunnel.bytes_down < 4.9 * 8000  # A view, and feedback of three arrays.


@pytest.mark.slow
def test_an_agent_whose_end_is_lost_soon_exits_0_and_keeps_its_checkpoints():
    port = free_ports()
    issued = tickets("needle", SMALL, port=port)
    with Tunnel(port) as tunnel:
        tunnel.loses = holds_end
        with (
            role(issued["environment"]) as environment,
            role(issued["follower"]) as follower,
            role(
                edited(issued["leader"], address=tunnel.address).rename("leader.ticket"),
                "--state",
                "kept",
            ) as leader,
        ):
            ended(environment), ended(follower)
            errors = leader.communicate(timeout=60)[1]
    assert leader.returncode == 0
    assert "every episode is played and the environment has gone" in errors
    assert Path("kept/leader.4.npz").exists()


@pytest.mark.slow
def test_an_agent_that_loses_the_environment_before_the_last_save_exits_1():
    crash = [{"role": "environment", "episode": 5}]
    issued = tickets("needle", SMALL | {"crash": crash})
    with role(issued["environment"]) as environment, role(issued["leader"]):
        while "waiting for the follower" not in environment.stderr.readline():
            assert environment.poll() is None
        with role(issued["follower"], "--patience", 5) as follower:
            ended(environment, status=75)
            assert "no environment at" in ended(follower, status=1)[1]


def play_until_the_last_save(*callers):
    for caller in callers:
        caller.join()
    playing = list(callers)
    while playing:
        for caller in [caller for caller in playing if caller.link.poll(5)]:
            message = caller.receive()
            if message[0] == "save" and message[2] == SMALL["episodes"]:
                playing.remove(caller)
                caller.last_save = message
            else:
                caller.answer(message)


@pytest.mark.slow
def test_a_run_is_complete_even_if_an_agent_has_left_without_answering_the_last_save():
    issued = tickets("needle", SMALL | {"recovery.patience_s": 5})
    with (
        role(issued["environment"], "--json") as environment,
        seated(issued["leader"]) as leader,
        seated(issued["follower"]) as follower,
    ):
        play_until_the_last_save(leader, follower)
        leader.answer(leader.last_save)
        assert leader.receive() == ["end", True]
        assert not json.loads(ended(environment)[0])["partial"]


def test_by_the_clock_a_follower_can_fetch_a_lost_end_and_the_leaders_port_does_not_wait_for_it():
    issued = tickets("needle", SMALL | {"tick_ms": 100})
    with role(issued["environment"]) as environment, seated(issued["leader"]) as leader:
        with seated(issued["follower"]) as follower:
            play_until_the_last_save(leader, follower)
        leader.answer(leader.last_save)
        assert leader.receive() == ["end", True]
        leader.monitor.rcvtimeo = 60_000
        while recv_monitor_message(leader.monitor)["event"] != zmq.EVENT_DISCONNECTED:
            pass
        with seated(issued["follower"]) as again:
            again.send("hello", 1, "test", 1)
            assert again.receive() == ["end", True]
            again.answer(follower.last_save)
            ended(environment)
