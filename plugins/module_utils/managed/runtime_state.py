"""What a restart must preserve although no option file holds it: the read-only mode, and replication's threads.

Failover tools set both at run time. Losing them would make a replica writable, or a primary read-only.
"""

from __future__ import annotations

import json
from typing import TypedDict

from ..database.replication import Replication
from ..server import Server
from ..system.files import write_atomic
from .restart import READ_ONLY_OPTIONS, write_startup_options

_PINNED_STATE_FILE = "runtime-state.json"


class RuntimeState(TypedDict):
    read_only: dict[str, str]  # by variable
    threads: dict[str, list[str]]  # the started threads of each channel, by its name


def read_runtime_state(server: Server) -> RuntimeState:
    """Return the state of the running `server`."""
    with server.admin() as admin:
        channels = Replication(admin, server.traits, server.version).read_channels()
        return RuntimeState(
            read_only=admin.get_variables(*READ_ONLY_OPTIONS),
            threads={channel.name: channel.started_threads for channel in channels},
        )


def build_startup_options(state: RuntimeState) -> dict[str, object]:
    """Return the options with which a server has `state` from its first moment, or at least starts no thread."""
    has_stopped_thread = any(len(threads) < 2 for threads in state["threads"].values())
    skip_options = dict.fromkeys(("loose_skip_slave_start", "loose_skip_replica_start"), True)
    return {**state["read_only"], **(skip_options if has_stopped_thread else {})}


def restore_runtime_state(server: Server, state: RuntimeState) -> None:
    """Bring the restarted `server` to `state`. MySQL's SET PERSIST overrides any startup option."""
    with server.admin() as admin:
        for name, value in state["read_only"].items():
            if admin.get_variables(name)[name] != value:
                admin.run(f"SET GLOBAL {name} = %s", value)
        replication = Replication(admin, server.traits, server.version)
        for channel in replication.read_channels():
            threads = state["threads"].get(channel.name, [])
            replication.start_threads(channel.name, (name for name in threads if name not in channel.started_threads))


def pin_runtime_state(server: Server) -> None:
    """Make a running `server` keep its state through a restart or reboot. `unpin_runtime_state` must follow."""
    if server.is_accepting_connections():
        state = read_runtime_state(server)
        write_atomic(server.home / _PINNED_STATE_FILE, json.dumps(state), fsync=True)
        write_startup_options(server, build_startup_options(state))


def unpin_runtime_state(server: Server) -> None:
    """Bring the restarted `server` to its pinned state, if it has one, and let later starts use its option files."""
    write_startup_options(server, {})
    if (path := server.home / _PINNED_STATE_FILE).exists():
        restore_runtime_state(server, json.loads(path.read_text(encoding="utf-8")))
        path.unlink()


def forget_pinned_state(server: Server) -> None:
    """Remove what an interrupted restart or reboot left. It may be out of date, so it is not restored."""
    write_startup_options(server, {})
    (server.home / _PINNED_STATE_FILE).unlink(missing_ok=True)
