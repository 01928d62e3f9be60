"""Switches MariaDB accounts to and from the role's PAM service, and parses the `auth_users` variable.

An account's earlier login method is saved in its own row of mysql.global_priv. So no hash leaves the server, and
restoring it is one UPDATE, which a password policy cannot reject.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...database.accounts import Account, read_accounts
from ...database.password_hashes import AuthMethod
from ...errors import TargetError
from ...sql import Session

PAM_SERVICE = "labkit"
# The users of a lab instance.
PROOF_USER = "labkit_proof"
UNENROLLED_USER = "labkit_unenrolled"
CONNECT_USER = "labkit_connect"
LAB_USERS = (PROOF_USER, UNENROLLED_USER, CONNECT_USER)
_EARLIER_LOGIN_KEY = "labkit_earlier_login"  # stored on servers, so it must not change
_EARLIER_LOGIN_PATH = f"'$.{_EARLIER_LOGIN_KEY}'"
# No password has this hash. MariaDB uses it for accounts that must not log in.
_NO_LOGIN = "JSON_OBJECT('plugin', 'mysql_native_password', 'authentication_string', 'invalid', 'auth_or', NULL)"
_CURRENT_LOGIN = """JSON_OBJECT('plugin', JSON_EXTRACT(Priv, '$.plugin'), 'auth_or', JSON_EXTRACT(Priv, '$.auth_or'),
    'authentication_string', JSON_EXTRACT(Priv, '$.authentication_string'))"""


@dataclass(frozen=True)
class PamAccount:
    """A database account's PAM status. `exists` is false for one that has yet to be created."""

    user: str
    host: str
    exists: bool = False
    uses_service: bool = False  # PAM_SERVICE is its only method: `VIA pam OR ...` would bypass it
    can_log_in: bool = False
    has_earlier_login: bool = False
    requires_tls: bool = False

    def __str__(self) -> str:
        return f"{self.user}@{self.host}"


def uses_pam_service(account: Account) -> bool:
    return account.methods == (AuthMethod("pam", PAM_SERVICE.encode()),)


def get_pam_plugin_library(admin: Session) -> str | None:
    """Return the library file of the running server's PAM plugin, or None if the plugin is not active."""
    rows = admin.run(
        "SELECT PLUGIN_LIBRARY FROM information_schema.PLUGINS WHERE PLUGIN_NAME = 'pam' AND PLUGIN_STATUS = 'ACTIVE'"
    )
    return str(rows[0][0]) if rows else None


def read_pam_accounts(admin: Session) -> list[PamAccount]:
    """Return the PAM status of every account, sorted by user and host."""
    return [
        PamAccount(
            account.user,
            account.host,
            exists=True,
            uses_service=uses_pam_service(account),
            can_log_in=len(account.methods) > 1 or account.methods[0].auth_string != b"invalid",
            has_earlier_login=_EARLIER_LOGIN_KEY in account.attribute_names,
            requires_tls=account.requires_tls,
        )
        for account in sorted(read_accounts(admin, "mariadb"), key=lambda account: (account.user, account.host))
        if account.host
    ]


def enable_pam_login(admin: Session, account: PamAccount, *, add_tls: bool) -> None:
    """Create or alter `account` to log in through PAM, saving its earlier login. `add_tls` adds REQUIRE SSL."""
    if account.exists and not account.has_earlier_login and not account.uses_service:
        _update_privileges(admin, account, f"JSON_SET(Priv, {_EARLIER_LOGIN_PATH}, {_CURRENT_LOGIN})")
    verb, requirement = "ALTER" if account.exists else "CREATE", "REQUIRE SSL" if add_tls else ""
    admin.run(f"{verb} USER %s@%s IDENTIFIED VIA pam USING %s {requirement}", account.user, account.host, PAM_SERVICE)


def restore_earlier_login(admin: Session, account: PamAccount) -> None:
    """Restore the login method that `account` had before PAM. An account that had none can no longer log in."""
    _set_login(admin, account, f"JSON_EXTRACT(Priv, {_EARLIER_LOGIN_PATH})" if account.has_earlier_login else _NO_LOGIN)


def revoke_login(admin: Session, account: PamAccount) -> None:
    """Disable logins to `account` and kill its user's sessions.

    The account keeps its grants, so the views and routines that it defined keep working.
    """
    _set_login(admin, account, _NO_LOGIN)
    admin.run("KILL CONNECTION USER %s", account.user)


def _set_login(admin: Session, account: PamAccount, login: str) -> None:
    """Merge the SQL expression `login` into the row of `account`, and delete its saved earlier login."""
    _update_privileges(admin, account, f"JSON_MERGE_PATCH(JSON_REMOVE(Priv, {_EARLIER_LOGIN_PATH}), {login})")
    admin.run("FLUSH LOCAL PRIVILEGES")


def _update_privileges(admin: Session, account: PamAccount, value: str) -> None:
    admin.run(f"UPDATE mysql.global_priv SET Priv = {value} WHERE User = %s AND Host = %s", account.user, account.host)


USERS_OPTION = {
    "type": "list",
    "elements": "dict",
    "default": [],
    "options": {
        "name": {"type": "str", "required": True},
        "host": {"type": "str"},
        "password": {"type": "str", "no_log": True},
        "state": {"type": "str", "choices": ["present", "revoked"], "default": "present"},
    },
}
# A user name is used as a file name, and as a field in colon- and space-separated files.
_USER_NAME_PATTERN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@-]{0,79}")


@dataclass(frozen=True)
class PamUser:
    """One entry of `auth_users`."""

    name: str
    host: str | None = None
    password: str | None = field(default=None, repr=False)
    state: str = "present"

    @property
    def is_revoked(self) -> bool:
        return self.state == "revoked"


def parse_users(entries: Iterable[Mapping[str, Any]]) -> list[PamUser]:
    """Return the `entries` of `auth_users` as PamUser objects. Raise TargetError for an invalid or repeated name."""
    users = [PamUser(**{key: str(value) for key, value in entry.items() if value is not None}) for entry in entries]
    for name, count in Counter(user.name for user in users).items():
        if not _USER_NAME_PATTERN.fullmatch(name):
            raise TargetError(f"auth_users: {name!r} cannot be a PAM user", remedy="use letters, digits and _ . @ -")
        if count > 1:
            raise TargetError(f"auth_users: {name} is listed twice", remedy="one entry covers the name at every host")
    return users
