"""Finding a server and logging in to it, as the client tools do."""

from __future__ import annotations

import getpass
import os
import ssl
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..database.accounts import LOCAL_HOSTS
from ..errors import TargetError
from ..option_files import CLIENT_GROUPS, SYSTEM_OPTION_FILES, OptionFiles
from ..sql import Session
from ..system.files import path_exists
from .client_tls import ClientTlsSettings
from .guarded_connection import CHALLENGE_PLUGINS, KEY_EXCHANGES, LOGIN_TIMEOUT_SECONDS, GuardedConnection, NoTlsError

_ENVIRONMENT_VARIABLES = {
    "host": "MYSQL_HOST",
    "port": "MYSQL_TCP_PORT",
    "socket": "MYSQL_UNIX_PORT",
    "password": "MYSQL_PWD",
}
LOGIN_OPTIONS_SPEC = {"socket": {"type": "str"}, "user": {"type": "str"}, "defaults_file": {"type": "path"}}
_DEFAULT_SOCKETS = ("/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock")
_PROTOCOL_REMEDY = "use the port of the classic protocol, not that of MySQL's X Protocol, which is usually 33060"


@dataclass(frozen=True)
class ClientLogin:
    """The address, credentials and TLS settings of a login. `host` and `port` are used if `socket` is None."""

    user: str
    password: str | None = field(repr=False)  # None when an option file asks for a prompt
    socket: str | None
    host: str
    port: int
    tls: ClientTlsSettings

    def __str__(self) -> str:
        return self.socket or f"{self.host}:{self.port}"

    @classmethod
    def from_options(cls, overrides: Mapping[str, str | None], defaults_file: Path | None) -> ClientLogin:
        """Return the login from `overrides`, the option files and the environment, in that order of precedence.

        The option files are `defaults_file` alone if it is given, and otherwise those that the client tools read.
        """
        overrides = {name: value for name, value in overrides.items() if value is not None}
        if defaults_file and not path_exists(defaults_file):
            raise TargetError(f"{defaults_file} does not exist")
        paths = [defaults_file] if defaults_file else [*SYSTEM_OPTION_FILES, Path.home() / ".my.cnf"]
        options = {
            **{
                name: os.environ[variable]
                for name, variable in _ENVIRONMENT_VARIABLES.items()
                if variable in os.environ
            },
            **OptionFiles(paths, skip_unreadable=not defaults_file).get_values(CLIENT_GROUPS),
            **overrides,
        }
        host, port = options.get("host") or "localhost", options.get("port") or "3306"
        if not (port.isdecimal() and 0 < int(port) < 65536):
            raise TargetError(f"the port {port!r} is not a number from 1 to 65535")
        is_tcp_requested = (
            host != "localhost" or "port" in overrides or (options.get("protocol") or "").lower() == "tcp"
        )
        socket = (
            None if is_tcp_requested and "socket" not in overrides else options.get("socket") or _find_default_socket()
        )
        user = options.get("user") or getpass.getuser()
        return cls(user, options.get("password", ""), socket, host, int(port), ClientTlsSettings.from_options(options))

    @classmethod
    def from_module_arguments(cls, arguments: Mapping[str, str | None]) -> ClientLogin:
        """Return the login of a module whose `arguments` include those of LOGIN_OPTIONS_SPEC."""
        overrides, defaults_file = {name: arguments[name] for name in ("socket", "user")}, arguments["defaults_file"]
        return cls.from_options(overrides, Path(defaults_file) if defaults_file else None)

    def connect(self) -> Session:
        """Open a session with fixed settings. A rejected password is never retried."""
        try:
            session = self._open_session(None, None) if self.socket else self._connect_over_network()
            session.reset_settings()
        except UnicodeError:
            raise TargetError(
                "the user or the password is not UTF-8 text", remedy="save the option file as UTF-8"
            ) from None
        except (TargetError, OSError, RuntimeError) as error:  # RuntimeError: PyMySQL lacks the plugin
            raise TargetError(f"cannot log in to {self} as {self.user}: {error}", remedy=_get_remedy(error)) from error
        except (struct.error, AssertionError, LookupError, ValueError, TypeError) as error:
            raise TargetError(f"cannot log in to {self}: its reply is malformed", remedy=_PROTOCOL_REMEDY) from error
        return session

    def _connect_over_network(self) -> Session:
        # A loopback address cannot be impersonated from the network, so its RSA or TLS key needs no verification.
        unverified_methods = CHALLENGE_PLUGINS | (KEY_EXCHANGES if self.host in LOCAL_HOSTS else frozenset())
        if self.tls.mode != "DISABLED":
            try:
                return self._open_session(
                    self.tls.build_context(), None if self.tls.authenticates_server else unverified_methods
                )
            except NoTlsError:
                if self.tls.mode != "PREFERRED":
                    raise
        return self._open_session(None, unverified_methods)

    def _open_session(self, tls: ssl.SSLContext | None, allowed_methods: frozenset[str] | None) -> Session:
        return Session(
            tls=tls,
            user=self.user,
            password=self.password or "",
            connection_class=partial(GuardedConnection, allowed_methods),
            unix_socket=self.socket,
            host=self.host,
            port=self.port,
        )


def _get_remedy(error: Exception) -> str:
    """Return the remedy for the login's `error`, or an empty string if none is known."""
    remedies = {
        "timed out": f"check the host and the port: the server gave no answer in {LOGIN_TIMEOUT_SECONDS} s",
        "mismatch": "to accept any certificate of that CA, set ssl-mode=VERIFY_CA",
        "Packet sequence": _PROTOCOL_REMEDY,
    }
    return next((remedy for symptom, remedy in remedies.items() if symptom in str(error)), "")


def _find_default_socket() -> str:
    # Not /tmp/mysql.sock, where any user could be listening for the password.
    socket_path = next((path for path in _DEFAULT_SOCKETS if path_exists(Path(path))), None)
    if socket_path is None:
        raise TargetError(
            f"there is no server's socket at {' or '.join(_DEFAULT_SOCKETS)}", remedy="name a socket or a host"
        )
    return socket_path
