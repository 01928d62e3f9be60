"""Finds out whether a host's own database server is in use, so that no benchmark competes with it."""

from __future__ import annotations

import importlib.util
import time
from contextlib import suppress
from pathlib import Path

from ..database.flavours.registry import FLAVOURS
from ..database.replication import Replication
from ..errors import TargetError
from ..preflight.context import Preflight
from ..preflight.observer import SOCKET
from ..server import connect_local_admin
from ..system.files import read_text_or_empty
from ..system.processes import is_owned_by
from ..system.sockets import find_listening_socket, list_connections
from .discovery import find_default_login_file

_MIN_CONNECTION_SECONDS = 1  # a shorter connection to the Unix socket may be the package's own start-up check


def list_server_users() -> list[str]:
    """Describe the clients, replicas and sources of each server on this host that labkit did not start."""
    users = []
    for pid in _list_server_pids():
        with suppress(FileNotFoundError, ProcessLookupError):  # the server has exited
            users += _list_users(pid)
    return users


def _list_server_pids() -> list[int]:
    names = {name for flavour in FLAVOURS.values() for name in flavour.server_program_names if name.endswith("d")}
    pids = []
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(ProcessLookupError):
            if read_text_or_empty(entry / "comm").strip() in names and not is_owned_by(int(entry.name), Path("/")):
                pids.append(int(entry.name))
    return pids


def _list_users(pid: int) -> list[str]:
    """Ask the server of `pid`, which also knows its earlier clients. If that fails, list its connections."""
    if importlib.util.find_spec("pymysql") and Path(f"/proc/{pid}/root").samefile("/"):
        with suppress(TargetError), connect_local_admin(find_listening_socket(pid), find_default_login_file()) as admin:
            preflight = Preflight(admin)
            clients = {
                f"the {'replica' if client.is_replica else 'client'} {client.account}"
                for client in preflight.clients
                if str(client.account) != preflight.own_account or client.transport != SOCKET
            }
            channels = Replication(admin, preflight.flavour, preflight.variables["version"]).read_channels()
            return [*sorted(clients), *(f"the source {channel}" for channel in channels if channel.started_threads)]
    connections = list_connections(pid)
    if connections and not any(connection.is_tcp for connection in connections):
        time.sleep(_MIN_CONNECTION_SECONDS)
        connections &= list_connections(pid)
    return sorted({f"a connection with {connection.peer}" for connection in connections})
