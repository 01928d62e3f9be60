"""The RPC connection from a machine to the agent on its load host: length-prefixed JSON over mutual TLS.

Each host generates a key that never leaves it, and trusts only the other's certificate, so Ansible carries no secret.
"""

from __future__ import annotations

import json
import select
import socket
import ssl
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import TargetError
from .certificates import ensure_self_signed_certificate

STATE_DIRECTORY = ".load-line"  # in the lab, on both hosts
LOAD_HOST_FILE = "load-host.json"  # in STATE_DIRECTORY, on the machine
PEER_CERTIFICATE_FILE = "peer.pem"  # in STATE_DIRECTORY, on both hosts
TIMEOUT_SECONDS = 30
_X509_V_FLAG_NO_CHECK_TIME = 0x200000  # a pinned certificate needs no validity period
_LENGTH_PREFIX_BYTES = 4
_RELAY_CHUNK_BYTES = 1 << 16  # holds any TLS record, so none is left half read


class LoadHostUnreachableError(TargetError):
    """The connection to the load host failed. The failure is attributed to no instance."""


def ensure_certificate(directory: Path) -> str:
    """Return this host's certificate in `directory` as PEM text, creating it if missing."""
    return ensure_self_signed_certificate(directory)[0].read_text()


def start_tls(sock: socket.socket, directory: Path, *, is_agent: bool) -> ssl.SSLSocket:
    """Run the TLS handshake on `sock` with the certificates in `directory`. The agent is the TLS server."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if is_agent else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False
    context.verify_mode = ssl.CERT_REQUIRED
    context.verify_flags = ssl.VerifyFlags(_X509_V_FLAG_NO_CHECK_TIME)
    context.load_verify_locations(directory / PEER_CERTIFICATE_FILE)
    context.load_cert_chain(*ensure_self_signed_certificate(directory))
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A response may take minutes, so a dead peer is detected by TCP keepalive, not by a read timeout.
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL):
        sock.setsockopt(socket.IPPROTO_TCP, option, 5)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, TIMEOUT_SECONDS * 1000)
    sock.settimeout(TIMEOUT_SECONDS)
    connection = context.wrap_socket(sock, server_side=is_agent)
    connection.settimeout(None)
    return connection


def send_message(connection: socket.socket, message: object) -> None:
    payload = json.dumps(message).encode()
    connection.sendall(len(payload).to_bytes(_LENGTH_PREFIX_BYTES, "big") + payload)


def receive_message(connection: socket.socket) -> Any:
    size = int.from_bytes(_receive_bytes(connection, _LENGTH_PREFIX_BYTES), "big")
    return json.loads(_receive_bytes(connection, size))


def _receive_bytes(connection: socket.socket, size: int) -> bytes:
    """Return exactly `size` bytes. The read is unbuffered, since the bytes that follow may be for `relay_bytes`."""
    data = b""
    while len(data) < size:
        chunk = connection.recv(size - len(data))
        if not chunk:
            raise ConnectionError("the peer closed the connection")
        data += chunk
    return data


def relay_bytes(first: socket.socket, second: socket.socket) -> None:
    """Copy bytes between `first` and `second` in both directions until either closes, then close both."""
    with first, second, suppress(OSError):
        while True:
            for source in select.select([first, second], [], [])[0]:
                chunk = source.recv(_RELAY_CHUNK_BYTES)
                if not chunk:
                    return
                (second if source is first else first).sendall(chunk)


def get_load_host_file(lab: Path) -> Path:
    """Return the path of the file that records the endpoints and port of the load agent of `lab`."""
    return lab / STATE_DIRECTORY / LOAD_HOST_FILE


def has_load_host(lab: Path) -> bool:
    return get_load_host_file(lab).exists()


class RpcClient:
    """One connection to the load agent of `lab`. `load.agent.AgentSession` implements the methods."""

    def __init__(self, lab: Path) -> None:
        record = json.loads(get_load_host_file(lab).read_text())
        self.host_name: str = record["name"]
        address, port = record["address"], record["port"]
        try:
            sock = socket.create_connection((address, port), TIMEOUT_SECONDS, (record["machine_address"], 0))
            self._connection = start_tls(sock, lab / STATE_DIRECTORY, is_agent=False)
        except OSError as error:
            raise LoadHostUnreachableError(
                f"the load host {self.host_name} cannot be reached at {address}:{port}: {error}"
            ) from error

    def __enter__(self) -> RpcClient:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def call_method(self, method: str, *arguments: object) -> Any:
        """Call the agent's `method` and return its result. Raise TargetError if the agent reports an error."""
        try:
            send_message(self._connection, [method, *arguments])
            response = receive_message(self._connection)
        except OSError as error:
            raise LoadHostUnreachableError(
                f"the connection to the load host {self.host_name} was lost: {error}"
            ) from error
        if "error" in response:
            raise TargetError(f"on {self.host_name}, {response['error']}")
        return response["result"]

    def open_tunnel(self, port: int) -> socket.socket:
        """Return a socket that reaches the machine's `port` from the load host. No more calls can then be made."""
        self.call_method("open_tunnel", port)
        caller_socket, relay_socket = socket.socketpair()
        threading.Thread(target=relay_bytes, args=[relay_socket, self._connection], daemon=True).start()
        return caller_socket
