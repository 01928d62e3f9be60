"""Collects what a server shows of its clients: open sessions, and the counters of earlier logins."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field

from ..database.connections import TLS_CONNECTION_TYPE, read_connection_types
from ..errors import TargetError
from ..sql import Session, SqlError

PLAINTEXT, TLS, SOCKET, UNKNOWN = "plaintext", "tls", "socket", "unknown"
_TRANSPORTS = {TLS_CONNECTION_TYPE: TLS, "TCP/IP": PLAINTEXT}
_INTERNAL_USERS = ("system user", "event_scheduler", "unauthenticated user")
_PRIVILEGE_NEEDED = 1227
_SESSIONS_QUERY = "SELECT ID, USER, HOST, DB, COMMAND FROM information_schema.PROCESSLIST WHERE ID != CONNECTION_ID()"
_STATISTICS_QUERY = (
    "SELECT {0}, TOTAL_CONNECTIONS, TOTAL_SSL_CONNECTIONS, CONCURRENT_CONNECTIONS"
    " FROM information_schema.{0}_STATISTICS"
)
_LOGIN_COUNT_QUERY = "SELECT SUM(TOTAL_CONNECTIONS + DENIED_CONNECTIONS) FROM information_schema.USER_STATISTICS"
_ENDED_SESSIONS_QUERY = (
    "SELECT USER, HOST, TOTAL_CONNECTIONS - CURRENT_CONNECTIONS FROM performance_schema.accounts"
    " WHERE USER IS NOT NULL AND HOST IS NOT NULL AND TOTAL_CONNECTIONS > CURRENT_CONNECTIONS"
)


@dataclass(frozen=True)
class SessionKind:
    """What sessions that are counted together have in common."""

    user: str
    host: str
    transport: str  # UNKNOWN for a TCP session that the performance schema does not show
    schema: str
    is_replica: bool
    is_counted: bool  # userstat has certainly counted their logins


@dataclass
class LoginCounts:
    """MariaDB's userstat counters for one user or one client host."""

    total: int = 0
    tls: int = 0
    open: int = 0  # too low if sessions began before the counters did

    @property
    def plaintext(self) -> int:
        return self.total - self.tls


@dataclass
class ClientObserver:
    """Accumulates samples of one server. A reset of the server's counters, as at a restart, loses nothing."""

    session_counts: Counter[SessionKind] = field(default_factory=Counter)  # of all samples, each session once
    open_counts: Counter[SessionKind] = field(default_factory=Counter)  # of the last sample
    logins_by_user: dict[str, LoginCounts] = field(default_factory=dict)
    logins_by_host: dict[str, LoginCounts] = field(default_factory=dict)
    ended_sessions: Counter[tuple[str, str]] = field(default_factory=Counter)  # by user and host
    has_userstat: bool = False
    has_performance_schema: bool = False
    _first_counted_id: float = math.inf
    _open_sessions: set[tuple[int, SessionKind]] = field(default_factory=set)
    _last_counters: dict[tuple[str, ...], int] = field(default_factory=dict)

    def start(self, session: Session) -> None:
        """Find out which history the server keeps. Raise TargetError if `session` cannot see other sessions."""
        try:
            session.run("SELECT COUNT(*) FROM information_schema.INNODB_CMP")
        except SqlError as error:
            if error.code != _PRIVILEGE_NEEDED:
                raise
            raise TargetError(
                "the account cannot see the sessions of other accounts", remedy="grant it PROCESS"
            ) from error
        variables = session.get_variables("userstat", "performance_schema")
        self.has_userstat = variables.get("userstat") == "ON"
        self.has_performance_schema = variables.get("performance_schema") == "ON"
        if self.has_userstat:
            # Session ids are consecutive, so at least this many of the latest ones began after the counters did.
            login_count = session.fetch_value(_LOGIN_COUNT_QUERY) or 0
            self._first_counted_id = int(session.get_status("Connections")["Connections"]) - int(login_count) + 1

    def sample_sessions(self, session: Session) -> None:
        connection_types = read_connection_types(session) if self.has_performance_schema else {}
        rows = session.run(_SESSIONS_QUERY)
        if self.has_performance_schema and any(row[0] not in connection_types for row in rows):
            # A session that began and ended between the queries is left to the history. Its transport is not unknown.
            connection_types.update(read_connection_types(session))
            known_ids = {*connection_types, *(row[0] for row in session.run(_SESSIONS_QUERY))}
            rows = [row for row in rows if row[0] in known_ids]
        open_sessions = set()
        for session_id, user, address, schema, command in rows:
            host, has_port, _port = (address or "").rpartition(":")
            if not address or user in _INTERNAL_USERS or command in ("Connect", "Daemon", "Killed"):
                continue
            transport = _TRANSPORTS.get(connection_types.get(session_id, ""), UNKNOWN) if has_port else SOCKET
            kind = SessionKind(
                user,
                host or address,
                transport,
                schema or "",
                command.startswith("Binlog Dump"),
                session_id >= self._first_counted_id,
            )
            open_sessions.add((session_id, kind))
        self.session_counts.update(kind for _id, kind in open_sessions - self._open_sessions)
        self.open_counts = Counter(kind for _id, kind in open_sessions)
        self._open_sessions = open_sessions

    def sample_history(self, session: Session) -> None:
        counters: dict[tuple[str, ...], int] = {}

        def count_increase(value: int, *key: str) -> int:
            counters[key], last_value = int(value), self._last_counters.get(key, 0)
            return counters[key] - last_value if counters[key] >= last_value else counters[key]

        for column, logins in (("USER", self.logins_by_user), ("CLIENT", self.logins_by_host)):
            rows = session.run(_STATISTICS_QUERY.format(column)) if self.has_userstat else []
            for name, total, tls, open_count in rows:
                counts = logins.setdefault(name, LoginCounts())
                tls_increase = count_increase(tls, column, name, TLS)
                counts.total += tls_increase + count_increase(total - tls, column, name, PLAINTEXT)
                counts.tls += tls_increase
                counts.open = open_count
        for user, host, count in session.run(_ENDED_SESSIONS_QUERY) if self.has_performance_schema else []:
            self.ended_sessions[user, host] += count_increase(count, "ENDED", user, host)
        self._last_counters = counters


def observe_once(session: Session) -> ClientObserver:
    """Return an observer that holds one sample of the server of `session`."""
    observer = ClientObserver()
    observer.start(session)
    observer.sample_sessions(session)
    observer.sample_history(session)
    return observer
