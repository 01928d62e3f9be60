"""Requires a client certificate of accounts for `tls: mutual`, and records their original TLS requirements."""

from __future__ import annotations

import json
from collections.abc import Container
from pathlib import Path

from ...errors import TargetError
from ...server import Server
from ...sql import Session
from ...system.files import path_exists, read_text_or_empty, write_atomic

AccountName = tuple[str, str]

# Accounts at "localhost" use the socket, and one that names an issuer or a subject is already stricter.
_WEAKER_ACCOUNTS_QUERY = (
    "SELECT User, Host, ssl_type FROM mysql.user WHERE Host NOT IN ('localhost', '') AND ssl_type IN ('', 'ANY')"
)
_CIPHER_ONLY_ACCOUNTS_QUERY = (
    "SELECT User, Host FROM mysql.user WHERE Host NOT IN ('localhost', '') "
    "AND ssl_type = 'SPECIFIED' AND x509_issuer = '' AND x509_subject = ''"
)
_REQUIREMENTS = {"": "NONE", "ANY": "SSL"}


def is_mutual(server: Server) -> bool:
    """Return whether the level mutual has been applied to the accounts of `server`."""
    return path_exists(get_record_path(server))


def read_original_requirements(server: Server, admin: Session) -> dict[AccountName, str]:
    """Return each account's recorded REQUIRE value, unless its requirement is no longer X509."""
    entries = json.loads(read_text_or_empty(get_record_path(server)) or "[]")
    unchanged = set(admin.run("SELECT User, Host FROM mysql.user WHERE ssl_type = 'X509'"))
    return {(user, host): requirement for user, host, requirement in entries if (user, host) in unchanged}


def reject_cipher_only_accounts(server: Server, admin: Session) -> None:
    """Raise TargetError if an account would still log in with no certificate.

    MySQL's REQUIRE CIPHER implies a certificate. MariaDB's does not, and REQUIRE X509 would replace it.
    """
    if not server.traits.cipher_requirement_implies_certificate and (
        accounts := admin.run(_CIPHER_ONLY_ACCOUNTS_QUERY)
    ):
        raise TargetError(
            f"the level mutual cannot be applied to {', '.join(f'{user}@{host}' for user, host in accounts)}: MariaDB "
            "asks no certificate of an account with only REQUIRE CIPHER",
            remedy="add an ISSUER or SUBJECT to that requirement, or change it to X509",
        )


def require_certificates(
    server: Server, admin: Session, *, only: Container[AccountName] | None = None, check_mode: bool = False
) -> dict[AccountName, str]:
    """Require a certificate of every network account, or of those in `only`, and return the changes."""
    weaker = {(user, host): _REQUIREMENTS[ssl_type] for user, host, ssl_type in admin.run(_WEAKER_ACCOUNTS_QUERY)}
    weaker = {account: requirement for account, requirement in weaker.items() if only is None or account in only}
    changes = dict.fromkeys(weaker, "X509")
    if not check_mode:
        original = {**read_original_requirements(server, admin), **weaker}
        entries = [[*account, requirement] for account, requirement in original.items()]
        write_atomic(get_record_path(server), json.dumps(entries), fsync=True)
        _alter_accounts(admin, changes)
    return changes


def restore_requirements(server: Server, admin: Session, *, check_mode: bool) -> dict[AccountName, str]:
    """Restore each account's original requirement, and return the changes. One that now uses PAM keeps TLS."""
    changes = read_original_requirements(server, admin)
    if not server.is_lab:
        pam_accounts = admin.run("SELECT User, Host FROM mysql.user WHERE plugin = 'pam'")
        changes.update({account: "SSL" for account in pam_accounts if account in changes})
    if not check_mode:
        _alter_accounts(admin, changes)
        get_record_path(server).unlink(missing_ok=True)
    return changes


def _alter_accounts(admin: Session, requirements: dict[AccountName, str]) -> None:
    for account, requirement in requirements.items():
        admin.run(f"ALTER USER %s@%s REQUIRE {requirement}", *account)


def get_record_path(server: Server) -> Path:
    """Return the path of the file that holds the accounts' original requirements."""
    return server.home / "tls-accounts.json"
