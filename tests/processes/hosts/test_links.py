"""One link's real sockets, through tunnels that are empty, slow or dead, and by IPv6."""

import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
import zmq

from commands import unspoken, wait_for
from namespaces import hosts
from tunnel import Tunnel
from unspoken_protocol import links, tcp
from unspoken_protocol.links import Dialler, Listener
from unspoken_protocol.tickets import Endpoint, Keys
from unspoken_runtime.errors import RunError
from wire import ended, free_ports, role

HUB, AGENT, OTHER = ([key.decode() for key in zmq.curve_keypair()] for _ in range(3))


def listening(port, keys=HUB, host="127.0.0.1"):
    return closing(Listener([Endpoint(f"tcp://{host}:{port}", Keys(*keys, AGENT[0]))], 2**24))


def dialling(address, patience=120, say=lambda _: None):
    return closing(Dialler(address, Keys(*AGENT, HUB[0]), patience, say))


def connect(dialler, listener):
    wait_for(lambda: dialler.receive() or dialler.connected, timeout=60)
    dialler.send(b"hello")
    assert wait_for(lambda: listener.receive(0, 1), timeout=60) == (0, b"hello")


@pytest.mark.parametrize("reads_meanwhile", [False, True])
def test_right_keys_get_through_a_tunnel_that_hung_up_until_the_environment_started(
    reads_meanwhile,
):
    port = free_ports(1)
    with Tunnel(port) as tunnel, dialling(tunnel.address) as dialler:
        wait_for(lambda: (reads_meanwhile and dialler.receive()) or tunnel.callers > 15)
        with listening(port) as listener:
            connect(dialler, listener)


def test_right_keys_get_through_a_tunnel_that_answered_in_another_protocol_at_first():
    port = free_ports(1)
    with Tunnel(port) as tunnel:
        tunnel.excuse = b"HTTP/1.1 503 Service Unavailable\r\n\r\n"
        with dialling(tunnel.address) as dialler:
            wait_for(lambda: dialler.receive() or tunnel.callers > 1, timeout=30)
            with listening(port) as listener:
                connect(dialler, listener)


def test_a_wrong_key_is_reported_through_such_a_tunnel_once_the_environment_is_there():
    port = free_ports(1)
    with Tunnel(port) as tunnel, dialling(tunnel.address) as dialler:
        wait_for(lambda: dialler.receive() or tunnel.callers > 10)
        with listening(port, OTHER), pytest.raises(RunError, match="the key there is not the one"):
            wait_for(dialler.receive, timeout=60)


def test_a_dialler_closes_however_many_attempts_to_connect_it_has_not_looked_at(monkeypatch):
    configure = links._configure

    def retry_at_once(end, *arguments):
        configure(end, *arguments)
        end.reconnect_ivl = 1

    monkeypatch.setattr(links, "_configure", retry_at_once)
    with Tunnel(free_ports(1)) as tunnel:
        dialler = Dialler(tunnel.address, Keys(*AGENT, HUB[0]), 120, lambda _: None)
        wait_for(lambda: tunnel.callers > 1000, timeout=60)  # Each is several events.
        closer = threading.Thread(target=dialler.close, daemon=True)
        closer.start()
        closer.join(30)
        assert not closer.is_alive()


def flood(reader):
    """Send 3,000 frames to an end that reads none until after its peer has gone."""
    port = free_ports(1)
    with listening(port) as listener, dialling(f"tcp://127.0.0.1:{port}") as dialler:
        connect(dialler, listener)
        for _ in range(60):
            for _ in range(50):
                listener.send(0, bytes(40)) if reader == "agent" else dialler.send(bytes(40))
            time.sleep(0.05)
        time.sleep(13)
        # It must not come back: a new connection may replace the old one with its unread frames.
        dialler._address = f"tcp://127.0.0.1:{free_ports(1)}"
        listener.hang_up(0) if reader == "agent" else dialler._dial_again()
        time.sleep(3)
        receive = dialler.receive if reader == "agent" else lambda: listener.receive(0, 1)
        print(len(list(iter(receive, None))))


@pytest.mark.slow
@pytest.mark.parametrize("reader", ["agent", "environment"])
def test_an_end_that_reads_nothing_for_long_survives_and_loses_no_frame(reader):
    folders = [str(Path(__file__).parents[depth]) for depth in (0, 2)]
    program = f"import sys; sys.path += {folders}; import test_links; test_links.flood({reader!r})"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=120)
    assert (done.returncode, done.stdout.strip()) == (0, b"3000"), done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("reader", ["agent", "environment"])
def test_a_frame_that_takes_15_s_to_cross_arrives_on_the_first_connection(reader):
    port, frame = free_ports(1), bytes(150_000)
    with (
        listening(port) as listener,
        Tunnel(port, bytes_per_second=10_000) as tunnel,
        dialling(tunnel.address) as dialler,
    ):
        connect(dialler, listener)
        if reader == "agent":
            listener.send(0, frame)
            assert wait_for(dialler.receive) == frame
        else:
            dialler.send(frame)
            assert wait_for(lambda: dialler.receive() or listener.receive(0, 0)) == (0, frame)
        assert tunnel.callers == 1


@pytest.mark.parametrize("system_counts_bytes", [True, False])
def test_a_connection_that_stays_open_and_carries_nothing_is_replaced(
    monkeypatch, system_counts_bytes
):
    monkeypatch.setattr(links, "DEAD_AFTER", 3.0)
    if not system_counts_bytes:
        monkeypatch.setattr(tcp, "seconds_since_last_byte", lambda _: None)
    port, said, patience = free_ports(1), [], 120 if system_counts_bytes else 4
    with (
        listening(port) as listener,
        Tunnel(port) as tunnel,
        dialling(tunnel.address, patience, said.append) as dialler,
    ):
        connect(dialler, listener)
        wait_for(lambda: listener.may_have_lost(0))
        assert not listener.may_have_lost(0)
        tunnel.stall()
        wait_for(lambda: dialler.receive() or len(said) == 4, timeout=60)
        assert [line.split()[0] for line in said] == ["waiting", "connected", "lost", "connected"]
        connect(dialler, listener)
        assert listener.may_have_lost(0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("numbers", "bind"),
    [
        pytest.param(["fd00::7"], [], id="only IPv6"),
        pytest.param(["fd00::7"], ["--bind", "hub.test"], id="only IPv6, bound by name"),
        pytest.param(["10.0.0.7"], [], id="only IPv4"),
        pytest.param(["fd00::7", "10.0.0.7"], ["--bind", "10.0.0.7"], id="both, bound to IPv4"),
        pytest.param(["fd00::7", "10.0.0.7"], ["--bind", "fd00::7"], id="both, bound to IPv6"),
    ],
)
def test_agents_reach_a_name_by_whichever_kind_of_address_works(numbers, bind):
    Path("hosts").write_text("".join(f"{number} hub.test\n" for number in numbers))
    Path("nsswitch.conf").write_text("hosts: files\n")
    mounts = "".join(f"mount --bind {name} /etc/{name} && " for name in ("hosts", "nsswitch.conf"))
    with hosts("hub") as (hub,):
        for number in numbers:
            hub.run("ip", "address", "add", number, "dev", "lo")
        prefix = (*hub.prefix, "unshare", "--mount", "sh", "-c", f'{mounts} exec "$@"', "sh")
        options = ["--episodes", 20, "--replicas", 2, "--set", "recovery.patience_s=90"]
        unspoken("tickets", "needle", *options, "--host", "hub.test", *bind, "--out", "t")
        with (
            role(Path("t/environment.ticket"), prefix=prefix) as environment,
            role(Path("t/leader.ticket"), prefix=prefix) as leader,
            role(Path("t/follower.ticket"), prefix=prefix) as follower,
        ):
            for process in (environment, leader, follower):
                ended(process)
