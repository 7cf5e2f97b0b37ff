"""Three hosts, with a link from the environment to each agent and no route between the agents."""

import json
import sys
from contextlib import ExitStack
from itertools import permutations

import pytest

import unspoken as api
from commands import unspoken
from namespaces import hosts, link
from structures import write_scenario
from wire import ended, role

pytestmark = pytest.mark.slow

ROLES = ("environment", "leader", "follower")
HUB = "10.78.0.1"
"""The environment's own address, to which each agent has a route over its own link."""
PROBE = "import socket, sys; socket.socket().connect((sys.argv[1], 9))"


@pytest.fixture
def network():
    """Each role's host, and each agent's address."""
    with hosts(*ROLES) as (environment, *agents):
        environment.run("ip", "address", "add", HUB, "dev", "lo")
        addresses = {}
        for agent in agents:
            near, far = link(environment, agent)
            agent.run("ip", "route", "add", HUB, "via", near.address)
            addresses[agent.name] = far.address
        yield {host.name: host for host in (environment, *agents)}, addresses


def test_only_the_environment_has_a_route_to_an_agent(network):
    machines, addresses = network

    def probe(origin, target):
        words = (sys.executable, "-c", PROBE, addresses[target])
        return machines[origin].run(*words, check=False).stderr

    for origin, target in permutations(addresses):
        assert "Network is unreachable" in probe(origin, target)
        assert "Connection refused" in probe("environment", target)


@pytest.mark.parametrize("order", list(permutations(ROLES)), ids="-".join)
def test_started_in_any_order_three_hosts_give_the_digests_of_a_local_run(network, order, tmp_path):
    machines, _ = network
    scenario = write_scenario("mdp")
    unspoken("tickets", scenario, "--host", HUB, "--out", "tickets")
    with ExitStack() as stack:
        running = {}
        for name in order:
            options = ["--json"] * (name == "environment")
            ticket = tmp_path / f"tickets/{name}.ticket"
            process = stack.enter_context(role(ticket, *options, prefix=machines[name].prefix))
            while "waiting for" not in process.stderr.readline():
                assert process.poll() is None
            running[name] = process
        printed = {name: ended(process)[0] for name, process in running.items()}
    local = api.run(scenario, in_process=True)
    assert json.loads(printed["environment"])["digests"] == local.digests
