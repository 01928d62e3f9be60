"""Logs in repeatedly with PyMySQL, the only available client that can reuse a TLS context and answer PAM prompts."""

from __future__ import annotations

import re
import socket
import struct
from contextlib import closing  # a connection of PyMySQL 0.10 is not a context manager
from typing import Any

import pymysql

from ansible_collections.labkit.lab.plugins.module_utils import pam_client
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from labkit.workloads.target import slices
from labkit.workloads.target.jobs import GeneratorContext, ProgramContext
from labkit.workloads.target.transports import build_tls_arguments

_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class LoginClient:
    """Opens connections with `login`, as its `connect-user` if it has one."""

    def __init__(self, login: dict[str, str], *, with_certificate: bool) -> None:
        key_prefix = "connect-" if "connect-user" in login else ""
        self._user, self._password = login[f"{key_prefix}user"], login[f"{key_prefix}password"]
        self._totp_secret = login.get("connect-totp-secret")
        self._address = (login["host"], int(login["port"]))
        self._tls_arguments = build_tls_arguments(login, with_certificate=with_certificate)

    def open_connection(self, sock: socket.socket | None = None) -> Any:
        """Return an authenticated connection over `sock`, or over a new socket if it is None."""
        handlers: dict[str, Any] = pam_client.build_auth_plugin_map(
            pam_client.build_replies(self._password, self._totp_secret)
        )
        connection: Any = pymysql.connect(
            host=self._address[0],
            port=self._address[1],
            user=self._user,
            password=self._password,
            auth_plugin_map=handlers,
            autocommit=None,
            defer_connect=True,
            **self._tls_arguments,
        )
        connection.connect(sock)
        return connection

    def log_in_and_out(self) -> None:
        with socket.socket() as sock:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.connect(self._address)
            with closing(self.open_connection(sock.dup())) as connection:
                connection.query("SELECT 1")
            # Wait for the server to close first, then close with a reset, so that no port stays in TIME_WAIT.
            while sock.recv(4096):
                pass
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)


def _fetch_last_column(connection: Any, statement: str) -> str:
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return str(cursor.fetchone()[-1])


def load_data(context: ProgramContext) -> None:
    """No-op: a login needs no data."""


def run_workload(context: GeneratorContext) -> None:
    # The server would verify even a certificate that it does not require, adding `mutual`'s cost to `required`.
    with closing(LoginClient(context["login"], with_certificate=True).open_connection()) as first_connection:
        account_definition = _fetch_last_column(first_connection, "SHOW CREATE USER CURRENT_USER()")
        requires_certificate = bool(re.search(r"REQUIRE (X509|ISSUER|SUBJECT)", account_definition))
        client = LoginClient(context["login"], with_certificate=requires_certificate)
        client.log_in_and_out()
        with closing(client.open_connection()) as proof_connection:  # stays open for the proofs to inspect
            if _fetch_last_column(proof_connection, "SHOW SESSION STATUS LIKE 'Ssl_sessions_reused'") != "0":
                raise TargetError(
                    "Ssl_sessions_reused is not 0: a TLS session was resumed, so handshakes are not timed"
                )
            slices.serve_slices(client.log_in_and_out, context["threads"])
