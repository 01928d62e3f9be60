"""The temporary account with which verification logs in to a managed server."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ..database.passwords import generate_password
from ..database.schemas import PROBE_PREFIX
from ..server import Server
from ..sql import Session, build_tls_context, quote_identifier
from ..system.addresses import get_source_address

PROBE_USER = PROBE_SCHEMA = PROBE_PREFIX
_MIN_PASSWORD_LENGTH = 64  # satisfies any policy on length


@dataclass(frozen=True)
class ProbeAccount:
    server: Server
    host: str
    password: str = field(repr=False)

    @property
    def quoted_name(self) -> str:
        return f"{PROBE_USER}@{quote_identifier(self.host)}"

    def connect(self, **overrides: Any) -> Session:
        """Log in with `Session`'s `overrides`: over the socket if the account is local, and otherwise over TLS."""
        login: dict[str, Any] = {"user": PROBE_USER, "password": self.password}
        if self.host == "localhost":
            login["unix_socket"] = str(self.server.socket)
        else:
            login.update(host=self.server.host, port=self.server.port, tls=build_tls_context())
        return Session(**{**login, **overrides})


@contextmanager
def create_probe_account(server: Server, admin: Session, *, over_tcp: bool = False) -> Iterator[ProbeAccount]:
    """Create an account that can read no data and that only this host can use, and drop it on exit."""
    host = get_source_address(server.host, server.port) if over_tcp else "localhost"
    account = ProbeAccount(server, host, generate_password(_MIN_PASSWORD_LENGTH))
    admin.run(f"CREATE USER {account.quoted_name} {server.traits.identified_clause} BY %s", account.password)
    try:
        if admin.fetch_value("SELECT @@init_connect"):
            # Its statements could fail for this account, or write to the binary log. An administrator is exempt.
            admin.run(f"GRANT {server.traits.connection_admin_privilege} ON *.* TO {account.quoted_name}")
        yield account
    finally:
        admin.run(f"DROP USER {account.quoted_name}")


def remove_probe_objects(server: Server, admin: Session) -> None:
    """Remove any account, schema and directory that an interrupted verification left."""
    for user, host in admin.run("SELECT User, Host FROM mysql.user WHERE User = %s", PROBE_USER):
        admin.run("DROP USER %s@%s", user, host)
    admin.run(f"DROP DATABASE IF EXISTS {PROBE_SCHEMA}")
    for directory in (*server.home.glob(f"{PROBE_PREFIX}*"), *server.log_dir.glob(f"{PROBE_PREFIX}*")):
        shutil.rmtree(directory)
