"""The directory of a lab, which holds its instances. labkit removes one only if it contains the marker file."""

from __future__ import annotations

import json
import os
import random
import re
import shutil
import socket
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ..errors import TargetError
from ..server import DESCRIPTION_FILE
from ..system import processes
from ..system.files import write_atomic

MARKER_FILE = ".labkit-lab"
_MAX_SOCKET_PATH_BYTES = 100  # the kernel's 107 bytes, less space for MySQL's ".lock"
PORTS_VARIABLE = "LABKIT_PORTS"
_DEFAULT_PORTS = "20000-31999"  # below the ephemeral range, so that no client takes one during a restart


def create_lab(lab: Path) -> bool:
    """Create the directory `lab` with its marker file. Return False if it is a lab already."""
    if (lab / MARKER_FILE).exists():
        return False
    if lab.exists() and any(lab.iterdir()):
        raise TargetError(f"{lab} holds files that labkit did not make", remedy="choose another directory")
    lab.mkdir(mode=0o700, parents=True, exist_ok=True)
    (lab / MARKER_FILE).touch()
    lab.chmod(0o700)
    return True


def remove_lab(lab: Path) -> bool:
    """Kill the processes of `lab` and delete its directory. Return False if it does not exist."""
    if not lab.exists():
        return False
    if not (lab / MARKER_FILE).exists():
        raise TargetError(f"{lab} was not made by labkit, and is left alone")
    for description_file in lab.glob(f"*/{DESCRIPTION_FILE}"):
        _remove_instance(description_file.parent)
    processes.stop_processes(processes.list_owned_pids(lab))
    # The marker file is deleted last, so that an interrupted removal can be repeated.
    for entry in lab.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry.name != MARKER_FILE:
            entry.unlink()
    shutil.rmtree(lab)
    return True


def _remove_instance(home: Path) -> None:
    processes.stop_processes(processes.list_owned_pids(home))
    socket_dir = Path(json.loads((home / DESCRIPTION_FILE).read_text())["socket"]).parent
    if (socket_dir / MARKER_FILE).exists():
        shutil.rmtree(socket_dir)
    shutil.rmtree(home)


def allocate_socket_path(home: Path) -> Path:
    """Return a path for the server's socket: in `home`, or in a new directory under /tmp if that would be too long."""
    default_path = home / "server.sock"
    if len(os.fsencode(default_path)) <= _MAX_SOCKET_PATH_BYTES:
        return default_path
    socket_dir = Path(tempfile.mkdtemp(prefix="labkit-", dir="/tmp"))
    write_atomic(socket_dir / MARKER_FILE, "")
    return socket_dir / default_path.name


def get_port_range() -> range:
    """Return the ports that instances may use: FIRST-LAST from the environment, or else the default."""
    raw_value = os.environ.get(PORTS_VARIABLE) or _DEFAULT_PORTS
    match = re.fullmatch(r"\s*(\d{1,5})\s*-\s*(\d{1,5})\s*", raw_value)
    if not match or not 1024 <= int(match[1]) <= int(match[2]) <= 65535:
        raise TargetError(
            f"{PORTS_VARIABLE} must be FIRST-LAST between 1024 and 65535, such as {_DEFAULT_PORTS}, got {raw_value!r}"
        )
    return range(int(match[1]), int(match[2]) + 1)


def find_free_port(lab: Path, preferred: Iterable[int] = ()) -> int:
    """Return a port that nothing listens on and that no instance of `lab` or a sibling lab has, even if stopped.

    The `preferred` ports are tried first.
    """
    assigned_ports = {json.loads(path.read_text())["port"] for path in lab.parent.glob(f"*/*/{DESCRIPTION_FILE}")}
    ports = get_port_range()
    for port in (*preferred, *random.SystemRandom().sample(ports, min(200, len(ports)))):
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # as the server does
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        if port not in assigned_ports:
            return port
    raise TargetError(
        f"no free port from {ports[0]} to {ports[-1]} was found on 127.0.0.1",
        remedy=f"set {PORTS_VARIABLE} to another range",
    )
