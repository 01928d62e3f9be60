"""How a server's sessions are connected, as the server reports it."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import TargetError
from ..sql import Session
from ..system.polling import wait_until

# MySQL shows no cipher for a session that it is opening or closing. The connection type, once set, never changes.
TLS_CONNECTION_TYPE = "SSL/TLS"
_LOGIN_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class SessionTransport:
    """The TLS version, cipher and compression of one session. `cipher` is empty for a plaintext session."""

    user: str
    host: str
    version: str
    cipher: str
    is_compressed: bool

    def __str__(self) -> str:
        security = f"{self.version} {self.cipher}" if self.cipher else "plaintext"
        return f"{security}, compressed" if self.is_compressed else security


def wait_for_logins(admin: Session, user: str) -> None:
    """Wait until no login of `user` is in progress.

    A server acknowledges a login to the client before it enables the session's compression.
    """
    pending_logins_query = "SELECT 1 FROM information_schema.PROCESSLIST WHERE USER = %s AND COMMAND = 'Connect'"
    if not wait_until(lambda: not admin.run(pending_logins_query, user), _LOGIN_TIMEOUT_SECONDS, interval=0.002):
        raise TargetError(f"a login of {user} was still in progress after {_LOGIN_TIMEOUT_SECONDS} s")


def read_connection_types(admin: Session) -> dict[int, str]:
    """Return the connection type of each authenticated session, by session id. Needs the performance schema."""
    rows = admin.run("SELECT PROCESSLIST_ID, CONNECTION_TYPE FROM performance_schema.threads")
    return {session_id: connection_type for session_id, connection_type in rows if connection_type}


def read_transports(admin: Session) -> dict[int, SessionTransport]:
    """Return the transport of each client session, by session id. Needs the performance schema."""
    rows = admin.run(
        """SELECT t.PROCESSLIST_ID, t.PROCESSLIST_USER, t.PROCESSLIST_HOST, s.VARIABLE_NAME, s.VARIABLE_VALUE
        FROM performance_schema.threads t JOIN performance_schema.status_by_thread s USING (THREAD_ID)
        WHERE t.PROCESSLIST_USER IS NOT NULL AND s.VARIABLE_NAME IN ('Ssl_version', 'Ssl_cipher', 'Compression')
        AND (s.VARIABLE_VALUE != '' OR t.CONNECTION_TYPE != %s)""",
        TLS_CONNECTION_TYPE,
    )
    sessions: dict[tuple[int, str, str], dict[str, str]] = {}
    for session_id, user, host, name, value in rows:
        sessions.setdefault((session_id, user, host), {})[name] = value
    return {
        session_id: SessionTransport(
            user, host, status["Ssl_version"], status["Ssl_cipher"], status.get("Compression") == "ON"
        )
        for (session_id, user, host), status in sessions.items()
        if status.keys() >= {"Ssl_version", "Ssl_cipher"}  # a session that opens or closes during the query loses rows
    }
