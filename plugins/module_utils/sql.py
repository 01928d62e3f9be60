"""SQL sessions. labkit opens every connection to a server through `Session`."""

from __future__ import annotations

import socket
import ssl
from typing import Any, Callable

from .errors import TargetError
from .pam_client import build_auth_plugin_map

# Ansible requires that a module can be imported without third-party libraries, so `Session` raises the error instead.
_pymysql_import_error: ImportError | None = None
try:
    import pymysql
except ImportError as import_error:
    _pymysql_import_error = import_error

Row = tuple[Any, ...]
ACCESS_DENIED = 1045
CONNECTION_LOST = 2013
STRICT_SQL_MODES = ("STRICT_ALL_TABLES", "NO_ENGINE_SUBSTITUTION")
# PyMySQL's arguments that disable TLS. RHEL 9's PyMySQL has no such argument, and never negotiates TLS.
PLAINTEXT_ARGUMENTS = {"ssl_disabled": True} if not _pymysql_import_error and pymysql.VERSION >= (1,) else {}
# A session inherits these from the global values or from init_connect. Each can change a statement's result.
_RESET_SETTINGS_STATEMENT = f"""SET NAMES utf8mb4, SESSION sql_mode = '{",".join(STRICT_SQL_MODES)}', autocommit = 1,
    sql_select_limit = 18446744073709551615, max_join_size = 18446744073709551615, sql_big_selects = 1,
    sql_safe_updates = 0, sql_auto_is_null = 0, sql_quote_show_create = 1, completion_type = 0, wait_timeout = 28800
    /*M! , max_statement_time = 0, default_regex_flags = 0, old_passwords = 0 */
    /*!80000 , max_execution_time = 0 */"""


class SqlError(TargetError):
    """A PyMySQL error. `code` is the server's or the client's error number, or 0 if it has none."""

    def __init__(self, error: pymysql.MySQLError) -> None:
        self.code: int = error.args[0] if error.args and isinstance(error.args[0], int) else 0
        super().__init__(f"error {self.code}: {error.args[-1] if error.args else error!r}")


class Session:
    """One connection in autocommit mode. It is plaintext unless `tls` is given; PyMySQL alone would negotiate TLS.

    `replies` are sent to PAM's prompts, and default to `password` alone. MariaDB may prompt an unknown user too. `sock`
    is a socket that is already connected to the server. `connection_class` may restrict the login. `login` has
    PyMySQL's other connection arguments.
    """

    def __init__(
        self,
        *,
        tls: ssl.SSLContext | None = None,
        password: str = "",
        replies: list[str] | None = None,
        sock: socket.socket | None = None,
        connection_class: Callable[..., Any] | None = None,
        **login: Any,
    ) -> None:
        if _pymysql_import_error:
            raise _pymysql_import_error
        connection_class = connection_class or pymysql.connections.Connection
        tls_arguments: dict[str, Any] = {"ssl": tls} if tls else PLAINTEXT_ARGUMENTS
        # As bytes, or PyMySQL would encode it as Latin-1. An option file's password may be in any encoding.
        login["password"] = password.encode(errors="surrogateescape")
        login["auth_plugin_map"] = build_auth_plugin_map([password] if replies is None else replies)
        try:
            self._connection = connection_class(
                autocommit=True, charset="utf8mb4", defer_connect=True, **tls_arguments, **login
            )
            self._connection.connect(sock)
        except pymysql.MySQLError as error:
            raise SqlError(error) from error

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection.open:
            self._connection.close()

    def reset_settings(self) -> None:
        """Give the session fixed settings, so that the server's own cannot change what labkit's statements mean."""
        self.run(_RESET_SETTINGS_STATEMENT)

    def run(self, statement: str, *parameters: object) -> list[Row]:
        """Execute `statement` with `parameters` bound to its `%s` placeholders, and return all rows."""
        return self._execute(statement, parameters)[1]

    def fetch_records(self, statement: str, *parameters: object) -> list[dict[str, Any]]:
        """Execute `statement`, and return each row as a mapping from column name to value."""
        column_names, rows = self._execute(statement, parameters)
        return [dict(zip(column_names, row)) for row in rows]

    def fetch_value(self, statement: str, *parameters: object) -> Any:
        """Execute `statement`, and return the first column of its first row."""
        return self.run(statement, *parameters)[0][0]

    def get_variables(self, *names: str) -> dict[str, str]:
        """Return those of the global variables `names` that the server has."""
        return self._show_values("GLOBAL VARIABLES", names)

    def get_all_variables(self) -> dict[str, str]:
        """Return every global variable. NULL is returned as an empty string."""
        return {name: value or "" for name, value in self.run("SHOW GLOBAL VARIABLES")}

    def get_status(self, *names: str) -> dict[str, str]:
        """Return those of the global status variables `names` that the server has."""
        return self._show_values("GLOBAL STATUS", names)

    def recreate_unencrypted_schema(self, name: str) -> None:
        """Drop the schema `name` if it exists, and create it without default encryption.

        It can then hold tables of any engine: MySQL allows only InnoDB tables in a schema that encrypts by default.
        """
        self.run(f"DROP DATABASE IF EXISTS {quote_identifier(name)}")
        self.run(f"CREATE DATABASE {quote_identifier(name)} /*!80016 DEFAULT ENCRYPTION 'N' */")  # a comment on MariaDB

    def _execute(self, statement: str, parameters: tuple[object, ...]) -> tuple[list[str], list[Row]]:
        try:
            with self._connection.cursor() as cursor:
                cursor.execute(statement, parameters or None)
                return [column[0] for column in cursor.description or ()], list(cursor.fetchall())
        except pymysql.MySQLError as error:
            raise SqlError(error) from error

    def _show_values(self, category: str, names: tuple[str, ...]) -> dict[str, str]:
        return dict(self.run(f"SHOW {category} WHERE Variable_name IN %s", names))


SessionFactory = Callable[..., Session]  # opens a session of one account. Keyword arguments override `Session`'s.


def quote_identifier(*parts: str) -> str:
    """Return the qualified SQL identifier made of `parts`, each quoted with backticks."""
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def build_tls_context(certificate: str | None = None, key: str | None = None) -> ssl.SSLContext:
    """Return a client TLS context that presents `certificate`, if given, and does not verify the server.

    It is for probes, which test what the server accepts.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if certificate:
        context.load_cert_chain(certificate, key)
    return context
