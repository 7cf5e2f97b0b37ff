"""Where agents dial, and where the environment listens. Seats use consecutive ports."""

import ipaddress
import re
import socket
from contextlib import suppress

from unspoken_protocol import tcp
from unspoken_runtime.errors import InputError, RunError

EVERY_INTERFACE = "::"
"""Listens by IPv4 and IPv6 alike."""
_HOST = re.compile(r"\w[\w.-]*|[\w.]*(:[\w.]*){2,}(%[\w.-]+)?", re.ASCII)
_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):(\d{1,9})")


def dialled(host: str, port: int, seats: int) -> list[str]:
    if (ip := _ip(host)) and ip.is_unspecified:
        raise InputError(f"--host: agents cannot dial {host}; give an address that they can reach")
    return _addresses("--host", host, "--port", port, seats)


def listened_at(bind: str, port: int, seats: int) -> list[str]:
    """`bind` is a host, or `host:port` to move the first seat's port too."""
    if moved := _WITH_PORT.fullmatch(bind):
        bind, port = moved[1], int(moved[2])
    return _addresses("--bind", EVERY_INTERFACE if bind == "*" else bind, "--bind", port, seats)


def default_bind(host: str) -> str:
    """Loopback if the agents dial that. Otherwise every interface, as they may come by any."""
    if host.lower() == "localhost":
        with suppress(OSError):
            return tcp.number_of(host)
        return "127.0.0.1"
    ip = _ip(host)
    if ip and ip.is_loopback:
        return host
    # A name may lead the agents to either kind of address, whatever it leads to here.
    return "0.0.0.0" if ip and ip.version == 4 else EVERY_INTERFACE


def port_of(address: str) -> int:
    if not (parts := _WITH_PORT.fullmatch(address.removeprefix("tcp://"))):
        raise InputError(f"{address!r} is not an address of the form tcp://HOST:PORT")
    return int(parts[2])


def resolved(address: str) -> str:
    """Replace a host's name by its IP address, since ZeroMQ cannot listen at a host's name."""
    port, host = port_of(address), tcp.host_of(address)
    if host == EVERY_INTERFACE and not socket.has_dualstack_ipv6():
        return f"tcp://0.0.0.0:{port}"
    if _ip(host) or host in (name for _, name in socket.if_nameindex()):
        return address
    try:
        return _address(tcp.number_of(host), port)
    except OSError as error:
        raise RunError(f"cannot listen at {address}: {error}") from None


def _addresses(host_option: str, host: str, port_option: str, port: int, seats: int) -> list[str]:
    bare = host.strip("[]")
    if not _HOST.fullmatch(bare) or (":" in bare and not _ip(bare)):
        raise InputError(f"{host_option}: {host!r} is not a host's name or an IP address alone")
    if not 0 < port <= 2**16 - seats:
        raise InputError(
            f"{port_option}: {seats} seats need ports from {port} up, within 1 to 65535"
        )
    return [_address(bare, port + seat) for seat in range(seats)]


def _address(host: str, port: int) -> str:
    return f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return None
