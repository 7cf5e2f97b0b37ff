"""What a link needs to know of tcp, and ZeroMQ does not tell."""

import ipaddress
import socket
import struct
import sys
from contextlib import suppress

_LAST_DATA_RECEIVED = struct.Struct("52xI")
"""`tcpi_last_data_recv`, in milliseconds, within Linux's `struct tcp_info`."""
_GREETING = b"\xff"
"""The first byte that a ZeroMQ socket sends on every connection."""


def host_of(address: str) -> str:
    """The name or number in `tcp://HOST:PORT`, without brackets."""
    return address.removeprefix("tcp://").rpartition(":")[0].strip("[]")


def has_name(address: str) -> bool:
    """Whether this is a tcp address whose host must be looked up."""
    try:
        ipaddress.ip_address(host_of(address))
    except ValueError:
        return address.startswith("tcp://")
    return False


def number_of(host: str) -> str:
    """Look up a host's IPv4 address, or else its IPv6 address. Raise `OSError` if it has none."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except UnicodeError as error:
        raise OSError(str(error)) from None
    return str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])


def needs_ipv6(address: str) -> bool:
    """Whether the host is, as far as is known now, to be reached by IPv6 alone."""
    if has_name(address):
        with suppress(OSError):
            return ":" in number_of(host_of(address))
    return address.startswith("tcp://[")


def greets(address: str) -> bool:
    """Whether a ZeroMQ socket answers at this address now."""
    try:
        place = host_of(address), int(address.rpartition(":")[2])
        with socket.create_connection(place, timeout=5) as probe:
            return probe.recv(1) == _GREETING
    except OSError, ValueError:
        return False


def seconds_since_last_byte(descriptor: int) -> float | None:
    """How long a connection has received nothing, or None if the system does not say."""
    if sys.platform == "linux":
        # A duplicate, since the descriptor is ZeroMQ's, which may close it at any moment.
        with (
            suppress(OSError, struct.error),
            socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as connection,
        ):
            info = connection.getsockopt(
                socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_DATA_RECEIVED.size
            )
            return int(_LAST_DATA_RECEIVED.unpack(info)[0]) / 1000
    return None
