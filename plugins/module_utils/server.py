"""The description of one database server that controls receive: the fact `labkit_server`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from .database.flavours.base import Flavour
from .database.flavours.registry import get_flavour
from .errors import TargetError
from .option_files import CLIENT_GROUPS, OptionFiles, read_option_values
from .sql import Session, SqlError, build_tls_context
from .system.rpc import RpcClient, has_load_host

DESCRIPTION_FILE = "instance.json"
_CONNECTION_ERROR_CODES = {2002, 2003, 2006, 2013}  # cannot connect, or lost the connection


@dataclass(frozen=True)
class Server:
    """One database server. The fields are the keys of the fact `labkit_server`, and are stored in instance.json."""

    flavour: str
    version: str
    executable: Path
    installer: Path  # the program that creates a datadir
    client_program: Path
    basedir: Path
    plugin_dir: Path
    user: str
    home: Path  # labkit's state directory for this server
    datadir: Path
    tmpdir: Path
    option_dir: Path  # drop-in option files, one for each control
    manifest_dir: Path  # where MySQL's component manifests are written
    key_dir: Path
    tls_dir: Path
    log_dir: Path
    socket: Path
    host: str
    port: int
    is_lab: bool  # a disposable instance that labkit created, which holds no real data
    unit: str = ""  # the systemd unit that runs it, if one does
    login_file: str = ""  # outside a lab: an option file with the administrator's login, if socket login fails
    main_option_file: str = ""  # outside a lab: the option file that includes all others
    live_option_file: str = ""  # outside a lab: where the server reads what is staged in `option_dir`

    @classmethod
    def from_fact(cls, fact: Mapping[str, Any]) -> Server:
        """Return the server that `fact` describes. Unknown keys are ignored."""
        present_fields = [field for field in fields(cls) if field.name in fact]
        values: dict[str, Any] = {
            field.name: Path(fact[field.name]) if field.type == "Path" else fact[field.name] for field in present_fields
        }
        return cls(**values)

    @classmethod
    def load_from_directory(cls, home: Path) -> Server:
        """Return the server whose description is stored in the state directory `home`."""
        return cls.from_fact(json.loads((home / DESCRIPTION_FILE).read_text()))

    def to_fact(self) -> dict[str, Any]:
        """Return the fields as JSON values, for the fact `labkit_server`."""
        return {name: str(value) if isinstance(value, Path) else value for name, value in asdict(self).items()}

    @property
    def traits(self) -> Flavour:
        """What distinguishes this server's flavour from the others."""
        return get_flavour(self.flavour)

    @property
    def admin_file(self) -> Path:
        """The option file with the login of a lab instance's administrator."""
        return self.home / "admin.cnf"

    @property
    def client_dir(self) -> Path:
        """The directory of clients' option files: the lab account's login, then each control's client options."""
        return self.home / "client.d"

    @property
    def error_log(self) -> Path:
        return self.log_dir / "error.log"

    def read_admin_options(self) -> dict[str, str]:
        return read_option_values([self.admin_file], CLIENT_GROUPS)

    def read_client_options(self) -> dict[str, str]:
        return read_option_values(sorted(self.client_dir.glob("*.cnf")), CLIENT_GROUPS)

    def admin(self) -> Session:
        """Open an administrator's session over the Unix socket."""
        if not self.is_lab:
            return connect_local_admin(self.socket, self.login_file)
        options = self.read_admin_options()
        session = Session(unix_socket=str(self.socket), user=options["user"], password=options["password"])
        session.reset_settings()
        return session

    def is_accepting_connections(self) -> bool:
        """Return whether the administrator can connect. Any error but a failed connection is raised."""
        try:
            self.admin().close()
        except SqlError as error:
            if error.code not in _CONNECTION_ERROR_CODES:
                raise
            return False
        return True

    def client(self, **overrides: Any) -> Session:
        """Open a TCP session of the lab account, with the controls' client options and `Session`'s `overrides`.

        The connection is tunnelled through the load host if there is one: the lab's accounts accept no other address.
        """
        options = self.read_client_options()
        login: dict[str, Any] = {
            "host": self.host,
            "port": self.port,
            "user": options["user"],
            "password": options["password"],
            "tls": build_tls_context(options.get("ssl-cert"), options.get("ssl-key")) if "ssl-ca" in options else None,
        }
        if has_load_host(self.home.parent) and "unix_socket" not in overrides:
            login["sock"] = RpcClient(self.home.parent).open_tunnel(self.port)
        return Session(**{**login, **overrides})


def connect_local_admin(socket: Path, login_file: str, **options: Any) -> Session:
    """Open a session on a managed server at `socket`, with the login in `login_file`, or as root if that is empty.

    The session does not write to the binary log, since a replica has keys of its own. `options` go to `Session`.
    """
    login = OptionFiles([Path(login_file)] if login_file else []).get_values(CLIENT_GROUPS)
    password = login.get("password", "")
    if password is None:
        raise TargetError(
            f"{login_file} has the option password without a value, which requests a prompt that a role cannot answer",
            remedy="write password=...",
        )
    session = Session(unix_socket=str(socket), user=login.get("user") or "root", password=password, **options)
    session.reset_settings()
    session.run("SET SESSION sql_log_bin = 0")
    return session
