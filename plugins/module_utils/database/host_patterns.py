"""Which clients the host part of an account matches."""

from __future__ import annotations

import ipaddress
import re

_ADDRESS_PATTERN = re.compile(r"\d+\.[\d.%_]*(/[\d.]+)?|[\da-f]*:[\da-f:.%_]*")
_WILDCARD = re.compile(r"[%_]")


def is_unrestricted(host: str) -> bool:
    """Return whether `host` matches every address, or is a wildcard name, which depends on reverse DNS.

    >>> [host for host in ("%", "%.example.org", "0.0.0.0/0", "192.168.%.%", "fd00:%") if is_unrestricted(host)]
    ['%', '%.example.org', '0.0.0.0/0']
    """
    if _ADDRESS_PATTERN.fullmatch(host):
        network = _parse_network(host)
        return network is not None and network.prefixlen == 0
    return not host or bool(_WILDCARD.search(host))


def covers_host(outer: str, inner: str) -> bool:
    """Return whether `outer` matches every client that `inner` does.

    >>> covers_host("10.%", "10.0.0.0/255.255.0.0"), covers_host("%.org", "a.%.org")
    (True, True)
    >>> covers_host("localhost", "%")
    False
    """
    outer_network, inner_network = _parse_network(outer), _parse_network(inner)
    if outer_network and inner_network:
        return inner_network[0] in outer_network and inner_network[-1] in outer_network
    expression = "".join({"%": ".*", "_": "[^%]"}.get(character, re.escape(character)) for character in outer or "%")
    return bool(re.fullmatch(expression, inner or "%"))


def may_overlap(first: str, second: str) -> bool:
    """Return False only if no client can match both hosts. Any name but localhost may resolve to any address.

    >>> may_overlap("10.0.1.%", "10.0.2.%"), may_overlap("localhost", "10.%"), may_overlap("a.org", "10.%")
    (False, False, True)
    """
    if covers_host(first, second) or covers_host(second, first):
        return True
    hosts = (first, second)
    if "localhost" in hosts:
        return any(covers_host(host, address) for host in hosts for address in ("127.0.0.1", "::1"))
    if all(map(_parse_network, hosts)):
        return False
    if bool(_ADDRESS_PATTERN.fullmatch(first)) != bool(_ADDRESS_PATTERN.fullmatch(second)) or "/" in first + second:
        return True
    first_parts, second_parts = map(_WILDCARD.split, hosts)
    if min(len(first_parts), len(second_parts)) == 1:
        return False
    short_prefix, long_prefix = sorted((first_parts[0], second_parts[0]), key=len)
    short_suffix, long_suffix = sorted((first_parts[-1], second_parts[-1]), key=len)
    return long_prefix.startswith(short_prefix) and long_suffix.endswith(short_suffix)


def _parse_network(host: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network | None:
    if subnet := re.fullmatch(r"((?:\d+\.){1,3})%(?:\.%)*", host):
        octets = subnet[1].split(".")[:-1]
        host = f"{'.'.join([*octets, '0', '0', '0'][:4])}/{8 * len(octets)}"
    try:
        return None if "%" in host else ipaddress.ip_network(host, strict=False)
    except ValueError:
        return None
