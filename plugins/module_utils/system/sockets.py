"""The sockets that another process has open, from /proc."""

from __future__ import annotations

import ipaddress
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import TargetError
from .files import read_text_or_empty

_LISTENING_FLAGS = "00010000"
_UNIX_CONNECTED, _TCP_ESTABLISHED = "03", "01"


@dataclass(frozen=True)
class Connection:
    inode: str
    peer: str  # an address, or the path of the Unix socket that accepted the connection
    is_tcp: bool


def find_listening_socket(pid: int) -> Path:
    """Return the Unix socket on which the server of the process `pid` listens for the classic protocol."""
    for _inode, flags, _state, path in _list_unix_sockets(pid):
        if flags == _LISTENING_FLAGS and "mysqlx" not in path:
            return Path(path)
    raise TargetError(f"the server (process {pid}) listens on no Unix socket")


def list_connections(pid: int) -> set[Connection]:
    """Return the TCP connections of the process `pid`, and those that its Unix sockets have accepted."""
    connections = {
        Connection(inode, path, False)
        for inode, _flags, state, path in _list_unix_sockets(pid)
        if state == _UNIX_CONNECTED
    }
    inodes = _list_socket_inodes(pid)
    for table in ("tcp", "tcp6"):
        for fields in map(str.split, read_text_or_empty(Path(f"/proc/{pid}/net/{table}")).splitlines()[1:]):
            if fields[3] == _TCP_ESTABLISHED and fields[9] in inodes:
                connections.add(Connection(fields[9], _parse_address(fields[2].partition(":")[0]), True))
    return connections


def _list_unix_sockets(pid: int) -> Iterator[tuple[str, str, str, str]]:
    """Yield the inode, flags, state and path of each Unix socket of `pid` that has a path."""
    inodes = _list_socket_inodes(pid)
    for line in read_text_or_empty(Path(f"/proc/{pid}/net/unix")).splitlines():
        fields = line.split(maxsplit=7)
        if fields[7:] and fields[7].startswith("/") and fields[6] in inodes:
            yield fields[6], fields[3], fields[5], fields[7]


def _list_socket_inodes(pid: int) -> set[str]:
    inodes = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            inodes.add(str(descriptor.readlink()).removeprefix("socket:[").removesuffix("]"))
    return inodes


def _parse_address(digits: str) -> str:
    """Return the address that /proc prints as `digits`, which are 32-bit words in the machine's byte order."""
    words = [int(digits[index : index + 8], 16) for index in range(0, len(digits), 8)]
    address = ipaddress.ip_address(struct.pack(f"={len(words)}I", *words))
    return str(getattr(address, "ipv4_mapped", None) or address)
