"""This host's IP addresses, and the resolution of other hosts' names."""

from __future__ import annotations

import ipaddress
import re
import socket
from functools import cache
from pathlib import Path

from .files import read_text_or_empty


def list_local_addresses() -> list[str]:
    """Return the addresses of this host's interfaces, without the loopback ones."""
    ipv4 = re.findall(r"-- ([\d.]+)\n\s+/32 host LOCAL", read_text_or_empty(Path("/proc/net/fib_trie")))
    ipv6 = [int(digits, 16) for digits in re.findall(r"^\w{32}", read_text_or_empty(Path("/proc/net/if_inet6")), re.M)]
    addresses = [*map(ipaddress.ip_address, ipv4), *map(ipaddress.IPv6Address, ipv6)]
    return sorted({str(address) for address in addresses if not address.is_loopback})


@cache
def resolve_addresses(host: str) -> tuple[str, ...]:
    """Return the addresses of the name or address `host`, or none if it cannot be resolved."""
    try:
        return tuple(sorted({str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)}))
    except (OSError, UnicodeError):
        return ()


def get_source_address(host: str, port: int) -> str:
    """Return the local address of a connection to `host` and `port`. No packet is sent."""
    family, kind, protocol, _name, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind, protocol) as sock:
        sock.connect(address)
        return str(sock.getsockname()[0])
