"""Hosts for tests: network namespaces, joined by veth links and by nothing else.

    with hosts("environment", "leader") as (environment, leader):
        near, far = link(environment, leader)
        with started("leader", ticket, prefix=leader.prefix): ...

They have no names outside the test, so tests can run side by side and nothing is left behind.
"""

import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count

import pytest

_subnets = count()


@dataclass(frozen=True)
class Host:
    name: str
    pid: int
    """A process that keeps the namespace alive."""

    @property
    def prefix(self):
        """Put this before a command to run it on this host. The command keeps the process id."""
        return ("nsenter", f"--net=/proc/{self.pid}/ns/net")

    def run(self, *command, check=True, timeout=120, **options):
        words = [*self.prefix, *map(str, command)]
        done = subprocess.run(words, capture_output=True, text=True, timeout=timeout, **options)
        assert done.returncode == 0 or not check, done.stderr
        return done


@dataclass(frozen=True)
class End:
    """One end of a link."""

    address: str
    device: str


@contextmanager
def hosts(*names):
    """Make hosts that have only loopback, or skip the test where that is not allowed."""
    with ExitStack() as stack:
        yield [stack.enter_context(_host(name)) for name in names]


def link(one, other):
    """Join two hosts by a subnet of their own, and return its two ends. No host forwards."""
    subnet = next(_subnets) % 256
    ends = [End(f"10.77.{subnet}.{side}", f"link{subnet}") for side in (1, 2)]
    device = ends[0].device
    one.run("ip", "link", "add", device, "type", "veth", "peer", device, "netns", other.pid)
    for host, end in zip((one, other), ends, strict=True):
        host.run("ip", "address", "add", f"{end.address}/24", "dev", device)
        host.run("ip", "link", "set", device, "up")
    return ends


@contextmanager
def _host(name):
    # A new namespace may inherit forwarding. `cat` ends with its input, so with this process.
    script = "ip link set lo up && echo 0 > /proc/sys/net/ipv4/ip_forward && echo up && exec cat"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    try:
        keeper = subprocess.Popen(["unshare", "--net", "sh", "-c", script], text=True, **pipes)
    except FileNotFoundError:
        pytest.skip("network namespaces need Linux and its `unshare`")
    with keeper:
        if not keeper.stdout.readline():
            pytest.skip(f"cannot make a network namespace: {keeper.stderr.read().strip()}")
        try:
            yield Host(name, keeper.pid)
        finally:
            keeper.kill()
