"""Application accounts. Each has one access level on one database, and no other privileges."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from ...database.accounts import Account
from ...database.flavours.base import Flavour
from ...database.password_hashes import is_hash_of
from ...database.passwords import generate_password
from ...database.schemas import SYSTEM_SCHEMAS
from ...errors import TargetError
from ...sql import Session, SqlError, quote_identifier

_READ_PRIVILEGES = ("SELECT", "SHOW VIEW")
_WRITE_PRIVILEGES = (
    *_READ_PRIVILEGES,
    "INSERT",
    "UPDATE",
    "DELETE",
    "EXECUTE",
    "CREATE TEMPORARY TABLES",
    "LOCK TABLES",
)
_SCHEMA_PRIVILEGES = (
    "CREATE",
    "ALTER",
    "DROP",
    "INDEX",
    "REFERENCES",
    "TRIGGER",
    "CREATE VIEW",
    "CREATE ROUTINE",
    "ALTER ROUTINE",
)
PRIVILEGES_BY_ACCESS = {
    "read": _READ_PRIVILEGES,
    "write": _WRITE_PRIVILEGES,
    "migrate": (*_WRITE_PRIVILEGES, *_SCHEMA_PRIVILEGES),
}
_CHARACTER_CLASSES = ("[a-z]", "[A-Z]", "[0-9]", "[^a-zA-Z0-9]")


@dataclass(frozen=True)
class ApplicationAccount:
    """One entry of `hardening_accounts`. `access` is a key of PRIVILEGES_BY_ACCESS."""

    name: str
    host: str
    database: str
    access: str
    password: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self.name}@{self.host.lower()}"

    @property
    def quoted_name(self) -> str:
        return f"{quote_identifier(self.name)}@{quote_identifier(self.host.lower())}"

    def validate_declaration(self, min_password_length: int) -> None:
        if self.name in ("", "root") or not self.host:
            raise TargetError(f"hardening_accounts: {self} needs a host, and a name other than root")
        if not self.database or self.database.lower() in SYSTEM_SCHEMAS:
            raise TargetError(f"hardening_accounts: {self} needs a database other than the server's own")
        has_every_class = all(re.search(pattern, self.password) for pattern in _CHARACTER_CLASSES)
        if len(self.password) < min_password_length or not has_every_class:
            raise TargetError(
                f"hardening_accounts: the password of {self} needs {min_password_length} characters or more, "
                "among them a-z, A-Z, 0-9 and one of another kind"
            )

    def has_expected_password(self, account: Account) -> bool:
        return len(account.methods) == 1 and is_hash_of(account.methods[0], self.password.encode())

    def has_expected_grants(self, admin: Session) -> bool:
        """Return whether the account has exactly the privileges of `access` on `database`."""
        return self._read_privileges(admin) == self._list_expected_privileges(admin)

    def has_other_grants(self, admin: Session) -> bool:
        """Return whether the account has a privilege that `access` on `database` does not give."""
        return not self._read_privileges(admin) <= self._list_expected_privileges(admin)

    def set_password(self, admin: Session, traits: Flavour, *, is_new: bool) -> None:
        """Set the account's password without writing it to a log, creating the account if `is_new`."""
        verb = "CREATE" if is_new else "ALTER"
        statement = f"{verb} USER %s@%s {traits.identified_clause} BY %s"
        account = (self.name, self.host.lower())
        if not traits.logs_plaintext_passwords:
            admin.run(statement, *account, self.password)
            return
        # MariaDB copies CREATE USER and ALTER USER to its binary log as typed, but SET PASSWORD as a hash.
        admin.run("SET SESSION sql_log_off = ON, slow_query_log = OFF")
        if is_new:
            admin.run(f"{statement} ACCOUNT LOCK", *account, generate_password(len(self.password)))
        try:
            admin.run("SET PASSWORD FOR %s@%s = PASSWORD(%s)", *account, self.password)
        except SqlError:
            if is_new:
                admin.run(f"DROP USER {self.quoted_name}")
            raise
        if is_new:
            admin.run(f"ALTER USER {self.quoted_name} ACCOUNT UNLOCK")
        admin.run("SET SESSION sql_log_off = OFF")

    def set_grants(self, admin: Session) -> None:
        """Replace all of the account's privileges with those of `access` on `database`."""
        admin.run(f"REVOKE ALL PRIVILEGES, GRANT OPTION FROM {self.quoted_name}")
        # That leaves proxy grants, and on MySQL roles.
        for line in self._read_grants(admin):
            if remaining := re.match(r"GRANT (PROXY ON .+?|`.+?`) TO ", line, re.DOTALL):
                admin.run(f"REVOKE {remaining[1]} FROM {self.quoted_name}")
        privileges = ", ".join(PRIVILEGES_BY_ACCESS[self.access])
        admin.run(f"GRANT {privileges} ON {self._get_database_pattern(admin)}.* TO {self.quoted_name}")

    def _read_privileges(self, admin: Session) -> set[tuple[str, str]]:
        """Return each (privilege, database pattern) of the account, and (statement, "") for any other kind of grant."""
        granted = set()
        for line in self._read_grants(admin):
            grant = re.fullmatch(r"GRANT (.+?) ON (.+)\.\* TO .*", line, re.DOTALL)
            if not grant or "WITH GRANT OPTION" in line:
                granted.add((line, ""))
            else:
                granted |= {(privilege, grant[2]) for privilege in grant[1].split(", ") if privilege != "USAGE"}
        return granted

    def _list_expected_privileges(self, admin: Session) -> set[tuple[str, str]]:
        pattern = self._get_database_pattern(admin)
        return {(privilege, pattern) for privilege in PRIVILEGES_BY_ACCESS[self.access]}

    def _read_grants(self, admin: Session) -> list[str]:
        return [line for (line,) in admin.run(f"SHOW GRANTS FOR {self.quoted_name}") if line.startswith("GRANT ")]

    def _get_database_pattern(self, admin: Session) -> str:
        """Return `database` quoted for GRANT, with the wildcards _ and % escaped: shop_eu must not match shopXeu."""
        is_literal = admin.get_variables("partial_revokes").get("partial_revokes") == "ON"
        return quote_identifier(self.database if is_literal else re.sub(r"[\\_%]", r"\\\g<0>", self.database))
