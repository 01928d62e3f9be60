"""The agent on a load host. It starts load generators for one machine, and times their slices by its own clock."""

from __future__ import annotations

import json
import os
import socket
import socketserver
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Callable, TypedDict

from ..errors import TargetError
from ..option_files import render_option_file
from ..server import Server
from ..system import host_info, rpc
from ..system.files import write_atomic
from .generator import LoadGenerator
from .jobs import CellJob

SETTINGS_FILE = "agent.json"
PORT_FILE = "port"


class LoadHostEndpoints(TypedDict):
    """The addresses by which a machine and its load host reach each other."""

    name: str  # the load host's name in the inventory
    address: str  # the load host's address, on which the agent listens
    machine_address: str  # the machine's address, which is the only one that the agent accepts
    client_address: str  # the source address of the load host's connections to the servers


class AgentSettings(LoadHostEndpoints):
    """The contents of SETTINGS_FILE."""

    tools: dict[str, str]  # paths by tool
    versions: dict[str, str]  # versions by tool


class AgentSession:
    """The agent's side of one RPC connection. `exit_stack` stops its load generator when the connection closes."""

    def __init__(self, lab: Path, settings: AgentSettings, exit_stack: ExitStack) -> None:
        self._lab, self._settings, self._exit_stack = lab, settings, exit_stack
        self.tunnel_socket: socket.socket | None = None
        self.methods: dict[str, Callable[..., object]] = {
            "describe_host": self._describe_host,
            "get_host_cpu_seconds": lambda: host_info.get_host_cpu_seconds(os.sched_getaffinity(0)),
            "store_credentials": self._store_credentials,
            "open_tunnel": self._open_tunnel,
            "start_generator": self._start_generator,
            "stop_generator": exit_stack.close,
        }

    def _describe_host(self) -> dict[str, Any]:
        return {
            "host": host_info.describe_host(self._lab),
            "tools": self._settings["versions"],
            "cpus": sorted(os.sched_getaffinity(0)),
            "time": time.time(),
        }

    def _store_credentials(
        self, server_fact: Mapping[str, Any], drop_ins: Mapping[str, str], pem_files: Mapping[str, str]
    ) -> bool:
        """Write a server's client option files on this host, and return whether anything changed.

        `drop_ins` holds their text by file name, and `pem_files` the text of the files that they name, by option.
        """
        server = self._relocate_server(server_fact)
        for directory in (server.home, server.client_dir):
            directory.mkdir(mode=0o700, exist_ok=True)
        pem_paths = {option: server.home / f"{option}.pem" for option in pem_files}
        contents = {
            **{pem_paths[option]: text for option, text in pem_files.items()},
            **{server.client_dir / name: text for name, text in drop_ins.items()},
            server.client_dir / "zz-load-host.cnf": render_option_file(pem_paths, "client"),
            server.home / "client.cnf": f"!includedir {server.client_dir}\n",
        }
        stale_paths = {*server.client_dir.glob("*.cnf"), *server.home.glob("*.pem")} - contents.keys()
        for path in stale_paths:
            path.unlink()
        changes = [write_atomic(path, text) for path, text in contents.items()]
        return bool(stale_paths) or any(changes)

    def _start_generator(self, server_fact: Mapping[str, Any], cell: CellJob, seed: int) -> None:
        """Start the load generator of `cell`, and add its methods to `methods`."""
        generator = LoadGenerator(self._relocate_server(server_fact), cell, self._settings["tools"], seed)
        self._exit_stack.enter_context(generator)
        self.methods.update(
            wait_until_connected=generator.wait_until_connected,
            run_slice=generator.run_slice,
            get_cpu_seconds=generator.get_cpu_seconds,
            get_command_line=generator.get_command_line,
        )

    def _open_tunnel(self, port: int) -> None:
        """Connect `tunnel_socket` to `port` on the machine. The caller cannot choose another host."""
        address = self._settings["machine_address"]
        try:
            sock = socket.create_connection((address, port), rpc.TIMEOUT_SECONDS)
        except OSError as error:
            raise TargetError(f"the server cannot be reached at {address}:{port}: {error}") from error
        sock.settimeout(None)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.tunnel_socket = sock

    def _relocate_server(self, server_fact: Mapping[str, Any]) -> Server:
        """Return the server of `server_fact` with its `home` in this host's lab, where its clients' files are."""
        return Server.from_fact({**server_fact, "home": self._lab / Path(server_fact["home"]).name})


def _serve_connection(sock: socket.socket, directory: Path, settings: AgentSettings) -> None:
    """Answer the calls on `sock` until it closes. After open_tunnel, relay its bytes to the server instead."""
    with suppress(OSError), rpc.start_tls(sock, directory, is_agent=True) as connection, ExitStack() as exit_stack:
        session = AgentSession(directory.parent, settings, exit_stack)
        while not session.tunnel_socket:
            method, *arguments = rpc.receive_message(connection)
            try:
                response = {"result": session.methods[method](*arguments)}
            except (TargetError, OSError) as error:
                response = {"error": str(error)}
            rpc.send_message(connection, response)
        rpc.relay_bytes(connection, session.tunnel_socket)


def run_agent(directory: Path) -> None:
    """Listen on a free port with the settings in `directory`, write the port to PORT_FILE, and serve until killed."""
    settings: AgentSettings = json.loads((directory / SETTINGS_FILE).read_text())

    class AgentRequestHandler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            if self.client_address[0] == settings["machine_address"]:
                _serve_connection(self.request, directory, settings)

    class AgentTcpServer(socketserver.ThreadingTCPServer):
        request_queue_size = 64  # the proofs of all instances connect at the same time

    with AgentTcpServer((settings["address"], 0), AgentRequestHandler) as tcp_server:
        write_atomic(directory / PORT_FILE, str(tcp_server.server_address[1]))
        tcp_server.serve_forever()


if __name__ == "__main__":
    run_agent(Path.cwd())
