"""Pairing a machine with its load host: starting the agent on the load host, and registering it on the machine."""

from __future__ import annotations

import inspect
import json
import sys
import time
from pathlib import Path
from typing import Callable, TypedDict

from ..errors import TargetError
from ..server import DESCRIPTION_FILE
from ..system import processes, rpc
from ..system.files import write_atomic
from ..system.logs import extract_error_lines
from ..system.polling import wait_until
from ..system.systemd import TransientUserUnit
from . import agent

_START_TIMEOUT_SECONDS = 120
_MAX_CLOCK_SKEW_SECONDS = 10


class AgentConnectionInfo(TypedDict):
    """What a machine needs to connect to a running agent, besides the endpoints."""

    certificate: str  # PEM text
    port: int


def ensure_agent_running(
    lab: Path, settings: agent.AgentSettings, machine_certificate: str, unit: str
) -> tuple[AgentConnectionInfo, bool]:
    """Start the agent of `lab` on this load host, unless it runs with the same code, `settings` and peer.

    It runs as the transient user unit `unit`, or as a plain process if that is empty. Return its connection details,
    and whether it was started.
    """
    if _has_instances(lab):
        raise TargetError(f"{lab} holds instances of this host's own", remedy="choose another labkit_lab_name")
    directory = lab / rpc.STATE_DIRECTORY
    certificate, port_file = rpc.ensure_certificate(directory), directory / agent.PORT_FILE
    sources = _get_agent_sources()
    for name in sources:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
    files = {
        **sources,
        agent.SETTINGS_FILE: json.dumps(settings, sort_keys=True),
        rpc.PEER_CERTIFICATE_FILE: machine_certificate,
    }
    changes = [write_atomic(directory / name, text) for name, text in files.items()]
    changed = any(changes) or not processes.list_owned_pids(directory) or not port_file.exists()
    if changed:
        processes.stop_processes(processes.list_owned_pids(lab))
        port_file.unlink(missing_ok=True)
        _start_agent(directory, unit)
    return {"certificate": certificate, "port": int(port_file.read_text())}, changed


def _get_agent_sources() -> dict[str, str]:
    """Return the source of each imported module of module_utils, by its path in the agent's own package.

    The agent outlives Ansible's temporary copy of the code, and `lab.yml` has no programs.zip to run it from.
    """
    prefix = __name__.rsplit(".", 2)[0] + "."
    return {
        f"agent/{name.removeprefix(prefix).replace('.', '/')}.py": inspect.getsource(module)
        for name, module in list(sys.modules.items())
        if name.startswith(prefix) and not hasattr(module, "__path__")
    }


def _start_agent(directory: Path, unit: str) -> None:
    """Start the agent in `directory`, and wait until it has written its port."""
    log, port_file = directory / "output.log", directory / agent.PORT_FILE
    is_alive = _launch_process(directory, unit, log)
    wait_until(lambda: port_file.exists() or not is_alive(), _START_TIMEOUT_SECONDS, interval=0.05)
    if not port_file.exists():
        raise TargetError(f"labkit's agent did not start:{extract_error_lines(log)}")


def _launch_process(directory: Path, unit: str, log: Path) -> Callable[[], bool]:
    """Start the agent's process, and return a function that tests whether it is still running."""
    command = [sys.executable, "-B", "-m", "agent.load.agent"]
    if unit:
        pid = TransientUserUnit(unit).start(command, directory, log, {processes.OWNER_VARIABLE: str(directory)})
        return Path(f"/proc/{pid}").exists
    process = processes.spawn_process(command, directory, log, cwd=directory)
    return lambda: process.poll() is None


def require_same_endpoints(lab: Path, endpoints: agent.LoadHostEndpoints | None) -> None:
    """Raise TargetError if `lab` has instances that were created for other `endpoints`. None means no load host.

    An instance's lab account accepts only the client address that it was created for.
    """
    if not _has_instances(lab):
        return
    path = rpc.get_load_host_file(lab)
    recorded = _format_endpoints(json.loads(path.read_text()) if path.exists() else None)
    requested = _format_endpoints(endpoints)
    if recorded != requested:
        raise TargetError(
            f"{lab} was brought up with {recorded}, and the inventory now gives {requested}",
            remedy="take it down first, with the inventory that brought it up",
        )


def _has_instances(lab: Path) -> bool:
    return any(lab.glob(f"*/{DESCRIPTION_FILE}"))


def _format_endpoints(endpoints: agent.LoadHostEndpoints | None) -> str:
    if not endpoints:
        return "no load host"
    return f"a load host at {endpoints['client_address']} calling {endpoints['machine_address']}"


def register_agent(lab: Path, endpoints: agent.LoadHostEndpoints, connection_info: AgentConnectionInfo) -> bool:
    """Record on this machine how to reach the agent of `lab`, and return whether the record changed.

    The connection and the load host's clock are then tested, so that a firewall fails this task and not a proof.
    """
    directory = lab / rpc.STATE_DIRECTORY
    files = {
        rpc.PEER_CERTIFICATE_FILE: connection_info["certificate"],
        rpc.LOAD_HOST_FILE: json.dumps({**endpoints, "port": connection_info["port"]}, sort_keys=True),
    }
    changes = [write_atomic(directory / name, text) for name, text in files.items()]
    with rpc.RpcClient(lab) as rpc_client:
        request_time = time.time()
        remote_time = rpc_client.call_method("describe_host")["time"]
        response_time = time.time()
    if not request_time - _MAX_CLOCK_SKEW_SECONDS <= remote_time <= response_time + _MAX_CLOCK_SKEW_SECONDS:
        skew_seconds = abs(remote_time - response_time)
        raise TargetError(
            f"the clock of {rpc_client.host_name} differs from this host's by {skew_seconds:.0f} s, "
            "which would invalidate new certificates and one-time codes",
            remedy="set both by NTP",
        )
    return any(changes)
