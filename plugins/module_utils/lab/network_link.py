"""A slow network link: two network namespaces, joined by a veth pair that is rate-limited in each direction.

A sleeping process of the lab keeps each namespace open, so removing the lab destroys both.
"""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from ..errors import TargetError
from ..system import processes
from ..system.files import write_atomic
from ..system.logs import extract_error_lines

# Reserved for documentation, and visible only inside the namespaces.
SERVER_ADDRESS, CLIENT_ADDRESS = "192.0.2.1", "192.0.2.2"

_MIN_BURST_BYTES = 2 * 1514  # two Ethernet frames
_BURST_SECONDS = 250e-6  # with less, a late timer loses tokens and the link falls short of its rate
_REQUIRED_PROGRAMS = ("unshare", "nsenter", "ip", "tc")

# The server's user namespace is a child of the client's, which lets a client without privileges enter it.
_SETUP_SCRIPT = """
set -eu
server=$({unshare} sh -c 'echo $$; exec sleep infinity >&-' &)
ip link add wire type veth peer name wire netns "$server"
configure_endpoint() {{
    address=$1; shift
    "$@" ip address add "$address/30" dev wire
    "$@" tc qdisc add dev wire root tbf rate {rate}bit burst {burst} limit 16mb
    "$@" ip link set lo up
    "$@" ip link set wire up
}}
configure_endpoint {client_address} env
configure_endpoint {server_address} nsenter --target "$server" --net
sleep infinity &
echo "$! $server" > holders
"""


def create_link(directory: Path, bits_per_second: int) -> None:
    """Create a link of `bits_per_second`, and write two files into `directory`.

    `python` runs this interpreter in the client's namespace. `server.json` is the command prefix that starts a server
    in the server's namespace.
    """
    search_path = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])
    if missing := [name for name in _REQUIRED_PROGRAMS if not shutil.which(name, path=search_path)]:
        raise TargetError(f"the link needs {', '.join(missing)}", remedy="install iproute2 and util-linux")
    directory.mkdir(mode=0o700, exist_ok=True)
    # Root needs no user namespace, and inside one would lose its access to other users' files.
    is_root = os.geteuid() == 0
    unshare = ["unshare", "--net", *([] if is_root else ["--user", "--map-current-user", "--keep-caps"])]
    script = _SETUP_SCRIPT.format(
        unshare=shlex.join(unshare),
        rate=bits_per_second,
        burst=max(_MIN_BURST_BYTES, round(bits_per_second / 8 * _BURST_SECONDS)),
        client_address=CLIENT_ADDRESS,
        server_address=SERVER_ADDRESS,
    )
    log = directory / "output.log"
    if processes.spawn_process(
        [*unshare, "sh", "-c", script], directory, log, {"PATH": search_path}, cwd=directory
    ).wait():
        processes.stop_processes(processes.list_owned_pids(directory))
        raise TargetError(
            "the link needs network namespaces, which require root or unprivileged user namespaces:"
            f"{extract_error_lines(log)}"
        )
    nsenter = ["nsenter", "--net", *([] if is_root else ["--user", "--preserve-credentials"]), "--target"]
    client_pid, server_pid = (directory / "holders").read_text().split()
    python_command = shlex.join([*nsenter, client_pid, sys.executable])
    write_atomic(directory / "python", f'#!/bin/sh\nexec {python_command} "$@"\n', 0o700)
    write_atomic(directory / "server.json", json.dumps([*nsenter, server_pid]))
