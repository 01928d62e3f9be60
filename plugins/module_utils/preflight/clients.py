"""Attributes observed sessions and logins to accounts, and infers how each was connected."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..database.accounts import Account
from ..database.host_patterns import covers_host
from ..database.schemas import PROBE_PREFIX
from ..system.addresses import resolve_addresses
from .observer import PLAINTEXT, SOCKET, TLS, UNKNOWN, ClientObserver, SessionKind


@dataclass(frozen=True)
class Client:
    """Sessions or earlier logins of one account that share a transport."""

    account: Account
    transport: str
    hosts: tuple[str, ...]
    evidence: str
    is_session: bool = False  # seen as an open session, not in a counter
    is_replica: bool = False
    has_exact_hosts: bool = True  # false if the logins came from one or more of `hosts`
    schema: str = ""


def find_account(accounts: Sequence[Account], host: str, *, is_socket: bool = False) -> Account | None:
    """Return the one of `accounts` that a server chooses for a client at the name or address `host`."""
    names = {host.lower()}
    if not is_socket and any(account.host != "%" for account in accounts):
        names.update(resolve_addresses(host))
    matches = [account for account in accounts if any(covers_host(account.host.lower(), name) for name in names)]
    return min(matches, key=lambda account: (*_rank_account(account), account.host != host), default=None)


def _rank_account(account: Account) -> tuple[bool, int, bool]:
    """Return the key by which a server sorts accounts: the most specific host first, then a name before none."""
    prefix, *rest = re.split("[%_]", account.host or "%", maxsplit=1)
    return bool(rest), -len(prefix) if rest else 0, not account.user


class ClientResolver:
    """Lists the clients in `observer`. `variables` and `accounts` are the server's, and `own_user` is labkit's."""

    def __init__(
        self, observer: ClientObserver, variables: Mapping[str, str], accounts: Sequence[Account], own_user: str
    ) -> None:
        self._observer, self._variables, self._own_user = observer, variables, own_user
        self._accounts_by_user: dict[str, list[Account]] = {}
        for account in accounts:
            self._accounts_by_user.setdefault(account.user, []).append(account)

    def list_clients(self) -> list[Client]:
        history = self._list_userstat_logins() if self._observer.has_userstat else self._list_ended_sessions()
        return [client for client in (*self._list_sessions(), *history) if client.account.can_log_in]

    def _list_sessions(self) -> Iterator[Client]:
        for kind, count in self._observer.session_counts.items():
            noun = "replication session" if kind.is_replica else "session"
            for account in self._list_possible_accounts(kind.user, kind.host, is_socket=kind.transport == SOCKET):
                transport = self._infer_session_transport(kind, account)
                evidence = _format_count(count, noun)
                yield Client(account, transport, (kind.host,), evidence, True, kind.is_replica, schema=kind.schema)

    def _infer_session_transport(self, kind: SessionKind, account: Account) -> str:
        if kind.transport != UNKNOWN:
            return kind.transport
        if (transport := self._infer_from_options(account)) != UNKNOWN:
            return transport
        observer = self._observer
        for counts, open_count in (
            (observer.logins_by_user.get(kind.user), self._count_open_sessions("user", kind.user)),
            (observer.logins_by_host.get(kind.host), self._count_open_sessions("host", kind.host)),
        ):
            if (
                counts
                and counts.total
                and (kind.is_counted or counts.open >= open_count)
                and counts.tls in (0, counts.total)
            ):
                return TLS if counts.tls else PLAINTEXT
        return UNKNOWN

    def _list_userstat_logins(self) -> Iterator[Client]:
        """Yield the logins in userstat, which counts them by user and by host, but not by both."""
        for user, counts in self._observer.logins_by_user.items():
            for transport in (PLAINTEXT, TLS):
                count = getattr(counts, transport)
                hosts_by_account: dict[Account, list[str]] = {}
                for host, host_counts in self._observer.logins_by_host.items():
                    if count > 0 and getattr(host_counts, transport) > 0 and (match := self._find_account(user, host)):
                        hosts_by_account.setdefault(match, []).append(host)
                if count > 0 and not hosts_by_account:
                    hosts_by_account = {account: [] for account in self._accounts_by_user.get(user, [])}
                # An anonymous account matches any name, so it counts only for a user who has no other.
                named = {account: hosts for account, hosts in hosts_by_account.items() if account.user}
                for account, hosts in (named or hosts_by_account).items():
                    is_local = hosts == ["localhost"] or account.host == "localhost"
                    inferred = self._infer_local_transport(user, account) if is_local else transport
                    evidence = f"{_format_count(count, 'login')} in userstat"
                    known = transport if inferred == UNKNOWN and transport == TLS else inferred
                    yield Client(account, known, tuple(sorted(hosts)), evidence, has_exact_hosts=False)

    def _list_ended_sessions(self) -> Iterator[Client]:
        """Yield the ended sessions in the performance schema, which does not record their transport."""
        transports: dict[tuple[str, str], set[str]] = {}
        for kind in self._observer.session_counts:
            transports.setdefault((kind.user, kind.host), set()).add(kind.transport)
        for (user, host), count in self._observer.ended_sessions.items():
            for account in self._list_possible_accounts(user, host):
                transport = self._infer_local_transport(user, account) if host == "localhost" else UNKNOWN
                if transport == UNKNOWN and host != "localhost":
                    transport = self._infer_from_options(account)
                if transport == UNKNOWN and len(seen := transports.get((user, host), set())) == 1:
                    (transport,) = seen
                yield Client(
                    account, transport, (host,), f"{_format_count(count, 'ended session')} in the performance schema"
                )

    def _infer_from_options(self, account: Account) -> str:
        """Return the transport of a TCP session of `account`, if the server allows only one."""
        if not offers_tls(self._variables):
            return PLAINTEXT
        return TLS if account.requires_tls or self._variables.get("require_secure_transport") == "ON" else UNKNOWN

    def _infer_local_transport(self, user: str, account: Account) -> str:
        """Return SOCKET if logins of `user` from "localhost" used it. That name also stands for TCP to 127.0.0.1."""
        local_transports = {
            kind.transport for kind in self._observer.session_counts if (kind.user, kind.host) == (user, "localhost")
        }
        is_socket = (
            "ON" in (self._variables.get("skip_name_resolve"), self._variables.get("skip_networking"))
            or user == self._own_user
            or account.is_socket_only
        )
        return SOCKET if is_socket or local_transports == {SOCKET} else UNKNOWN

    def _find_account(self, user: str, host: str, *, is_socket: bool = False) -> Account | None:
        accounts = [*self._accounts_by_user.get(user, []), *self._accounts_by_user.get("", [])]
        return None if user.startswith(PROBE_PREFIX) else find_account(accounts, host, is_socket=is_socket)

    def _list_possible_accounts(self, user: str, host: str, *, is_socket: bool = False) -> list[Account]:
        """Return the account of `user` at `host`, or all of that name if `host` resolves differently for the server."""
        account = self._find_account(user, host, is_socket=is_socket)
        return [account] if account else self._accounts_by_user.get(user, [])

    def _count_open_sessions(self, attribute: str, value: str) -> int:
        return sum(count for kind, count in self._observer.open_counts.items() if getattr(kind, attribute) == value)


def offers_tls(variables: Mapping[str, str]) -> bool:
    """Return whether the server with `variables` accepts TLS. MySQL 8.4 has no variable have_ssl."""
    if "have_ssl" in variables:
        return variables["have_ssl"] == "YES"
    return bool(variables.get("ssl_cert") and variables.get("tls_version"))


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
