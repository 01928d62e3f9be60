"""A server's accounts in one form for every flavour, and the checks that a hardened server's accounts must pass."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Callable

from ..sql import Session, quote_identifier
from .flavours.registry import get_flavour
from .password_hashes import NATIVE_PLUGIN, PASSWORD_PLUGINS, AuthMethod

LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
SOCKET_PLUGINS = ("unix_socket", "auth_socket")


@dataclass(frozen=True)
class Account:
    user: str
    host: str
    methods: tuple[AuthMethod, ...]  # alternatives: any one of them authenticates a client
    is_locked: bool
    requires_tls: bool
    requires_certificate: bool
    has_second_factor: bool = False
    retained_methods: tuple[AuthMethod, ...] = ()  # MySQL's RETAIN CURRENT PASSWORD, which authenticates too
    # The top-level keys of the account's JSON in mysql.global_priv.
    attribute_names: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    def __str__(self) -> str:
        return f"{self.user}@{self.host}"

    @property
    def quoted_name(self) -> str:
        """The account's name, quoted for use in a statement."""
        return f"{quote_identifier(self.user)}@{quote_identifier(self.host)}"

    @property
    def can_log_in(self) -> bool:
        return not self.is_locked and any(method.plugin != "mysql_no_login" for method in self.methods)

    @property
    def is_remote(self) -> bool:
        """Whether a client on another host could authenticate as the account."""
        return self.host.lower() not in LOCAL_HOSTS and any(
            method.plugin not in SOCKET_PLUGINS for method in self.methods
        )

    @property
    def is_socket_only(self) -> bool:
        """Whether only the Unix socket can authenticate the account. No password has the hash "invalid"."""
        return all(method.plugin in SOCKET_PLUGINS or method.auth_string == b"invalid" for method in self.methods)

    @property
    def relies_on_password(self) -> bool:
        """Whether a stored password alone authenticates the account."""
        has_other_factor = self.requires_certificate or self.has_second_factor
        return not has_other_factor and any(method.plugin in PASSWORD_PLUGINS for method in self.methods)


def is_anonymous(account: Account) -> bool:
    """Return whether `account` has an empty user name and relies on a password.

    Under PAM or the socket plugin an empty name maps system users, who are still authenticated.
    """
    return not account.user and account.relies_on_password


def is_passwordless(account: Account) -> bool:
    return account.relies_on_password and any(method.accepts_empty_password for method in account.methods)


def is_remote_root(account: Account) -> bool:
    return account.user == "root" and account.is_remote


_VIOLATION_CHECKS: dict[str, Callable[[Account], bool]] = {
    "anonymous": is_anonymous,
    "passwordless": is_passwordless,
    "remote root": is_remote_root,
}


def list_violations(account: Account) -> list[str]:
    """Return the names of the hardening checks that `account` fails. An account that cannot log in fails none."""
    return [
        name for name, is_violated_by in _VIOLATION_CHECKS.items() if account.can_log_in and is_violated_by(account)
    ]


def read_accounts(session: Session, flavour: str) -> list[Account]:
    """Return the accounts of a server of `flavour`, sorted by name, using one query.

    MariaDB's roles are omitted. MySQL's roles are locked accounts, and are included.
    """
    readers = {"global_priv": _read_global_priv_table, "user": _read_user_table}
    return sorted(readers[get_flavour(flavour).account_table](session), key=str)


def _read_user_table(session: Session) -> list[Account]:
    rows = session.run(
        """SELECT User, Host, plugin, CAST(authentication_string AS BINARY), account_locked = 'Y', ssl_type,
        LENGTH(x509_issuer) + LENGTH(x509_subject) > 0,
        /*!80027 JSON_CONTAINS_PATH(User_attributes, 'one', '$.multi_factor_authentication') OR */ FALSE,
        COALESCE(/*!80014 CAST(User_attributes->>'$.additional_password' AS BINARY), */ NULL)
        FROM mysql.user"""
    )
    return [
        Account(
            user,
            host,
            (_build_method(plugin, auth_string),),
            is_locked=bool(is_locked),
            requires_tls=bool(ssl_type),
            requires_certificate=ssl_type == "X509" or bool(has_issuer_or_subject),
            has_second_factor=bool(has_mfa),
            retained_methods=(_build_method(plugin, retained_hash),) if retained_hash else (),
        )
        for user, host, plugin, auth_string, is_locked, ssl_type, has_issuer_or_subject, has_mfa, retained_hash in rows
    ]


def _read_global_priv_table(session: Session) -> list[Account]:
    accounts = []
    for user, host, privileges_json in session.run("SELECT User, Host, Priv FROM mysql.global_priv"):
        entry = json.loads(privileges_json)
        if entry.get("is_role"):
            continue
        # In the list of alternatives, an empty one stands for the method at the top of the entry.
        alternatives = (alternative or entry for alternative in entry.get("auth_or") or [entry])
        methods = tuple(
            _build_method(alternative.get("plugin"), alternative.get("authentication_string", "").encode())
            for alternative in alternatives
        )
        ssl_type = entry.get("ssl_type", 0)  # 1 is any TLS, 2 is X509, and 3 names a cipher, an issuer or a subject
        requires_certificate = ssl_type == 2 or bool(entry.get("x509_issuer") or entry.get("x509_subject"))
        accounts.append(
            Account(
                user,
                host,
                methods,
                is_locked=bool(entry.get("account_locked")),
                requires_tls=ssl_type > 0,
                requires_certificate=requires_certificate,
                attribute_names=frozenset(entry),
            )
        )
    return accounts


def _build_method(plugin: str | None, auth_string: bytes | None) -> AuthMethod:
    """Return the method of `plugin`. A native hash is upper-cased, since the servers accept either letter case."""
    plugin, auth_string = plugin or NATIVE_PLUGIN, auth_string or b""
    is_native_hash = plugin == NATIVE_PLUGIN and auth_string.startswith(b"*")
    return AuthMethod(plugin, auth_string.upper() if is_native_hash else auth_string)
