"""Which accounts hold a dangerous privilege: directly, by a host pattern, through roles, or as a proxy.

Privileges are grouped into the classes FILE, SUPER, GRANT, GRANT TABLES and ESCALATION. Both flavours have split SUPER
into parts. A part that lets its holder act as any account at once is in the class SUPER.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Mapping

from ..database.accounts import Account
from ..database.flavours.base import Flavour
from ..database.host_patterns import covers_host, may_overlap
from ..sql import Session

Grantee = tuple[str, str]  # the user and the host of an account or a role

_PUBLIC = ("PUBLIC", "")
# With DROP and CREATE, or with ALTER, a table can be replaced.
_DATA_PRIVILEGES = ("SELECT", "INSERT", "UPDATE", "DELETE", "CREATE", "DROP", "ALTER")
_DATA_COLUMNS = ", ".join(f"{name}_priv" for name in _DATA_PRIVILEGES)
_TABLES_WITH_SECRETS = """'user', 'global_priv', 'db', 'global_grants', 'role_edges', 'roles_mapping',
    'password_history', 'servers', 'slave_master_info'"""
# Write access to one of these gains a privilege, or makes the server run code as another account.
_TABLES_WITH_AUTHORITY = """'tables_priv', 'columns_priv', 'procs_priv', 'proxies_priv', 'default_roles',
    'proc', 'event', 'func', 'plugin', 'component'"""
_GLOBAL_PRIVILEGES_QUERY = """
    SELECT User, Host, 'FILE' FROM mysql.user WHERE File_priv = 'Y'
    UNION SELECT User, Host, 'SUPER' FROM mysql.user WHERE Super_priv = 'Y'
    UNION SELECT User, Host, 'GRANT' FROM mysql.user WHERE Grant_priv = 'Y'
    UNION SELECT User, Host, 'ESCALATION' FROM mysql.user WHERE Create_user_priv = 'Y'"""
# Each row has MySQL's partial revokes, and the privileges on *.* that reach the grant tables.
_GLOBAL_DATA_PRIVILEGES_QUERY = f"""
    SELECT User, Host, COALESCE(/*!80016 User_attributes->>'$.Restrictions', */ '[]'), {_DATA_COLUMNS}
    FROM mysql.user WHERE 'Y' IN ({_DATA_COLUMNS})"""
# The server finds these by the user's name and the client's address, whichever account the client logged in as.
_CLIENT_MATCHED_PRIVILEGES_QUERY = f"""
    SELECT User, Host, 'GRANT' FROM mysql.db WHERE Grant_priv = 'Y'
    UNION SELECT User, Host, 'GRANT' FROM mysql.tables_priv WHERE FIND_IN_SET('Grant', Table_priv)
    UNION SELECT User, Host, 'GRANT' FROM mysql.procs_priv WHERE FIND_IN_SET('Grant', Proc_priv)
    UNION SELECT User, Host, 'ESCALATION' FROM mysql.proxies_priv WHERE With_grant AND Proxied_user = ''
    UNION SELECT User, Host, 'GRANT TABLES' FROM mysql.db WHERE 'Y' IN ({_DATA_COLUMNS})
        AND IF(%s, Db = 'mysql', 'mysql' LIKE Db ESCAPE X'5C')
    UNION SELECT User, Host, 'GRANT TABLES' FROM mysql.tables_priv WHERE Db = 'mysql'
        AND (Table_name IN ({_TABLES_WITH_SECRETS}) OR Table_name IN ({_TABLES_WITH_AUTHORITY})
            AND CONCAT(Table_priv, Column_priv) REGEXP 'Insert|Update|Delete|Create|Drop|Alter')"""
_PROXY_GRANTS_QUERY = "SELECT User, Host, Proxied_user, Proxied_host FROM mysql.proxies_priv WHERE Proxied_user != ''"
_NAME_PATTERN = r"""\s*(`[^`]*`|'[^']*'|"[^"]*"|[^@,\s]+)\s*"""


class PrivilegeGraph:
    """The holders of each class of privilege, and the role and proxy grants that pass privileges on."""

    def __init__(
        self, session: Session, flavour: Flavour, variables: Mapping[str, str], accounts: list[Account]
    ) -> None:
        """Read the grant tables. `accounts` must be all of the server's accounts, including the locked ones."""
        self._hosts_by_user: dict[str, list[str]] = defaultdict(list)
        for account in accounts:
            self._hosts_by_user[account.user].append(account.host)
        self._holders: dict[str, set[Grantee]] = defaultdict(set)
        for user, host, privilege in session.run(_GLOBAL_PRIVILEGES_QUERY) + session.run(
            flavour.administrative_privileges_query
        ):
            self._holders[privilege].add((user, host))
        for user, host, restrictions, *flags in session.run(_GLOBAL_DATA_PRIVILEGES_QUERY):
            revoked = (
                restriction["Privileges"]
                for restriction in json.loads(restrictions)
                if restriction["Database"] == "mysql"
            )
            if {name for name, flag in zip(_DATA_PRIVILEGES, flags) if flag == "Y"}.difference(*revoked):
                self._holders["GRANT TABLES"].add((user, host))
        # By privilege and account: the grantee of a row whose host pattern matches the account's clients.
        self._grantees: dict[str, dict[Grantee, Grantee]] = defaultdict(dict)
        for user, host, privilege in session.run(
            _CLIENT_MATCHED_PRIVILEGES_QUERY, variables.get("partial_revokes") == "ON"
        ):
            self._holders[privilege].add((user, host))
            self._grantees[privilege].update(dict.fromkeys(self._find_matching_accounts(user, host), (user, host)))
        self._members: dict[Grantee, list[Grantee]] = defaultdict(list)
        for user, host, role, role_host in session.run(flavour.role_grants_query):
            self._members[role, role_host].append((user, host))
        for user, host, proxied_user, proxied_host in session.run(_PROXY_GRANTS_QUERY):
            proxies = [(user, host), *self._find_matching_accounts(user, host)]
            for account_host in self._hosts_by_user[proxied_user]:
                if covers_host(proxied_host, account_host):
                    self._members[proxied_user, account_host] += proxies
        mandatory_roles = re.findall(f"{_NAME_PATTERN}(?:@{_NAME_PATTERN})?", variables.get("mandatory_roles", ""))
        self._universal_roles = [
            _PUBLIC,
            *((role.strip("`'\""), host.strip("`'\"") or "%") for role, host in mandatory_roles),
        ]

    def find_holders(self, privilege: str, accounts: list[Account]) -> dict[Account, str | None]:
        """Return each of `accounts` that has `privilege`, with the role or grantee that it comes from, if another."""
        origin_by_grantee = {**self._grantees[privilege], **{holder: holder for holder in self._holders[privilege]}}
        queue = sorted(origin_by_grantee)
        for holder in queue:
            for member in self._members[holder]:
                if member not in origin_by_grantee:
                    origin_by_grantee[member] = origin_by_grantee[holder]
                    queue.append(member)
        universal_origin = next(
            (origin_by_grantee[role] for role in self._universal_roles if role in origin_by_grantee), None
        )
        origins = {
            account: origin_by_grantee.get((account.user, account.host), universal_origin) for account in accounts
        }
        return {account: _format_origin(account, origin) for account, origin in origins.items() if origin}

    def _find_matching_accounts(self, user: str, host: str) -> list[Grantee]:
        """Return the accounts whose clients may match a grant's `user` and `host`. An empty `user` matches all."""
        if user and not host and host not in self._hosts_by_user[user]:
            return []  # a MariaDB role
        return [
            (name, account_host)
            for name in ([user] if user else list(self._hosts_by_user))
            for account_host in self._hosts_by_user[name]
            if may_overlap(host, account_host)
            # A client that matches a more specific account logs in as that one.
            if not (name == user and host in self._hosts_by_user[name] and covers_host(account_host, host))
        ]


def _format_origin(account: Account, origin: Grantee) -> str | None:
    """Return the name of `origin`, from which `account` has a privilege, or None if it is the account itself."""
    user, host = origin
    if user not in (account.user, ""):
        return user
    return None if origin == (account.user, account.host) else f"{user}@{host}"
