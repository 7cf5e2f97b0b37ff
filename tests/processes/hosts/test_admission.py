"""Who is let in at a seat's port, and what becomes of an agent that breaks the protocol."""

import json
from contextlib import closing

import msgpack
import pytest
import zmq
from zmq.utils.monitor import recv_monitor_message

import unspoken as api
from structures import write_scenario
from unspoken_environment.plan import EnvironmentTicket
from unspoken_protocol.links import Listener
from unspoken_protocol.tickets import read_ticket
from wire import edited, ended, free_ports, role, seated, tickets

HANDSHAKE_FAILED = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
)


def field(ticket, name):
    return json.loads(ticket.read_text())[name]


def is_admitted(caller):
    caller.monitor.rcvtimeo = 120_000
    while True:
        event = recv_monitor_message(caller.monitor)["event"]
        if event & (HANDSHAKE_FAILED | zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED):
            return event == zmq.EVENT_HANDSHAKE_SUCCEEDED


def test_whoever_lacks_the_seats_key_is_turned_away_while_the_run_goes_on():
    port, scenario = free_ports(), write_scenario("table")
    issued = tickets(scenario, port=port)
    stale = tickets(scenario, out="stale", port=port)
    public, secret = map(bytes.decode, zmq.curve_keypair())
    stranger = field(issued["leader"], "keys") | {"public": public, "secret": secret}
    moved = edited(issued["follower"], address=field(issued["leader"], "address"))

    with role(issued["environment"], "--json") as environment, role(issued["leader"]) as leader:
        while "connected" not in leader.stderr.readline():
            assert leader.poll() is None
        for keys in (None, stranger, field(issued["follower"], "keys")):
            with seated(edited(issued["leader"], keys=keys)) as caller:
                assert not is_admitted(caller)
        with role(moved) as wrong_seat, role(stale["follower"]) as wrong_run:
            assert "this ticket's key is not for that seat" in ended(wrong_seat, status=1)[1]
            assert "from one `unspoken tickets`?" in ended(wrong_run, status=1)[1]
        with seated(issued["follower"]) as newer:
            assert is_admitted(newer)
            newer.send("hello", 2, "test", 0)
            kind, reason = newer.receive()
            assert kind == "refusal"
            assert "speaks protocol version 2 and the environment version 1" in reason
        with role(issued["follower"]):
            results = json.loads(ended(environment)[0])
    assert results["digests"] == api.run(scenario, in_process=True).digests
    assert "restarts" not in results["incidents"]


def test_a_busy_port_is_named_once_with_a_way_out():
    endpoints = read_ticket(tickets("needle")["environment"], EnvironmentTicket).endpoints
    with closing(Listener(endpoints, 1000)), pytest.raises(api.RunError) as raised:
        Listener(endpoints, 1000)
    assert str(raised.value).count("tcp://") == 1
    assert "another --port" in str(raised.value)


def test_with_its_authenticator_gone_a_port_admits_nobody():
    issued = tickets("needle")
    endpoints = read_ticket(issued["environment"], EnvironmentTicket).endpoints
    with closing(Listener(endpoints, 1000)) as listener:
        with seated(issued["leader"]) as caller:
            caller.send("before")
            while not (arrival := listener.receive(0, 1)):
                pass
            assert arrival == (0, msgpack.packb(["before"]))
        listener._authenticator.stop()
        listener._authenticator = None
        with seated(issued["follower"]) as caller:
            caller.send("after")
            assert not is_admitted(caller)
            assert listener.receive(1, 1) is None


def reply(number, actions):
    return [msgpack.packb(["reply", number, 1, actions])]


@pytest.mark.parametrize(
    ("frames", "words"),
    [
        pytest.param([b"\xc1"], "a malformed message", id="malformed"),
        pytest.param(reply(1, bytes(5)) * 2, "a malformed message", id="two frames"),
        pytest.param([bytes(2**20)], "an oversized message of 1,048,576 bytes", id="oversized"),
        pytest.param(reply(9, bytes(5)), "a reply to message 9 out of turn", id="out of turn"),
        pytest.param(reply(1, b"\0\0\4\0\0"), "action 4, which is outside", id="out of range"),
        pytest.param(reply(1, bytes(4)), "4 bytes of actions", id="short", marks=pytest.mark.slow),
    ],
)
def test_an_agent_that_breaks_the_protocol_is_named_and_the_other_learns_only_of_the_end(
    frames, words
):
    issued = tickets(write_scenario("table"))
    with (
        role(issued["environment"], "--out", "out") as environment,
        seated(issued["leader"]) as leader,
        seated(issued["follower"]) as follower,
    ):
        leader.join()
        follower.join()
        leader.answer(leader.receive())
        assert follower.receive()[:2] == ["step", 1]
        follower.link.send_multipart(frames)
        assert leader.receive() == ["end", False]
        _, errors = ended(environment, status=1)
    assert f"error: the follower sent {words}" in errors
    assert "Traceback" not in errors
    assert api.load("out").partial
