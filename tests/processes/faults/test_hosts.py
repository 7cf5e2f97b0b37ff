"""Faults on real packets, between three network namespaces."""

import json
import re
import shutil
import signal
from contextlib import ExitStack

import pytest

from commands import unspoken, wait_for
from namespaces import hosts, link
from wire import ended, role

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("nft"), reason="needs nft")]

ROLES = ("environment", "leader", "follower")
HUB = "10.78.0.1"


def drop(host, which):
    """From now on, drop and count those of the packets that reach a host."""
    chain = f"type filter hook input priority 0; {which} counter drop;"
    host.run("nft", "-f", "-", input=f"flush ruleset\ntable inet t {{ chain c {{ {chain} }}; }}\n")


def dropped(host):
    return int(re.search(r"packets (\d+)", host.run("nft", "list", "ruleset").stdout)[1])


@pytest.fixture
def machines():
    with hosts(*ROLES) as (environment, *agents):
        environment.run("ip", "address", "add", HUB, "dev", "lo")
        for agent in agents:
            near, _ = link(environment, agent)
            agent.run("ip", "route", "add", HUB, "via", near.address)
        yield {host.name: host for host in (environment, *agents)}


@pytest.fixture
def start(machines, slow_run, tmp_path):
    """Starts a role's command on its host."""
    unspoken("tickets", slow_run.write(episodes=600), "--host", HUB, "--out", "tickets")
    with ExitStack() as stack:

        def start(name):
            options = ["--json", "--out", slow_run.out] if name == "environment" else []
            ticket = tmp_path / f"tickets/{name}.ticket"
            return stack.enter_context(role(ticket, *options, prefix=machines[name].prefix))

        yield start


def finish(running):
    printed = {name: ended(process)[0] for name, process in running.items()}
    return json.loads(printed["environment"])


def test_packet_loss_and_a_partition_that_heals_change_nothing(machines, start, slow_run):
    leader, follower = machines["leader"], machines["follower"]
    drop(leader, "numgen inc mod 40 == 0")
    running = {name: start(name) for name in ROLES}
    wait_for(slow_run.saved)

    drop(follower, "")
    while "lost the environment" not in running["follower"].stderr.readline():
        assert running["follower"].poll() is None
    assert running["environment"].poll() is None
    assert min(dropped(leader), dropped(follower)) > 0
    follower.run("nft", "flush", "ruleset")

    printed = finish(running)
    assert printed["digests"] == slow_run.clean().digests
    assert printed["incidents"]["retransmissions"]["follower"] > 0
    assert "restarts" not in printed["incidents"]


def test_each_role_rejoins_after_kill_9_or_a_freeze_when_its_command_is_given_again(
    start, slow_run
):
    running = {name: start(name) for name in ROLES}
    for name in ROLES:
        before = slow_run.saved()
        wait_for(lambda before=before: slow_run.saved() > before)
        if name == "follower":  # Its connection stays open, as that of a host which has hung.
            running[name].send_signal(signal.SIGSTOP)
        else:
            running[name].kill()
            running[name].wait()
        running[name] = start(name)
    printed = finish(running)
    assert printed["digests"] == slow_run.clean().digests
    assert printed["incidents"]["restarts"] == dict.fromkeys(ROLES, 1)
