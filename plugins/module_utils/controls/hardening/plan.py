"""Plans the changes that hardening makes to a running server. All validation precedes the first change."""

from __future__ import annotations

import pwd
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from functools import partial

from ...database.accounts import Account, list_violations, read_accounts
from ...errors import TargetError
from ...managed.control import Change, Settings
from ...server import Server
from ...sql import Session
from ...system.files import write_atomic
from ..tls import certificate_accounts
from . import default_database, file_permissions
from .application_accounts import ApplicationAccount
from .policy import parse_application_accounts

REMOVED_ACCOUNTS_FILE = "hardening-removed.sql"
_DEFINER_TABLES = ("VIEWS", "ROUTINES", "TRIGGERS", "EVENTS")


def read_accounts_without_mutual_tls(server: Server, admin: Session) -> list[Account]:
    """Return the accounts as they would be without `tls: mutual`, so that the order of the roles does not matter."""
    original_requirements = certificate_accounts.read_original_requirements(server, admin)
    return [
        replace(account, requires_certificate=False)
        if (account.user, account.host) in original_requirements
        else account
        for account in read_accounts(admin, server.flavour)
    ]


def list_forbidden_accounts(accounts: Iterable[Account], exempt_names: Container[str]) -> list[Account]:
    """Return those of `accounts` that hardening removes or locks. `exempt_names` are USER@HOST."""
    return [account for account in accounts if list_violations(account) and str(account) not in exempt_names]


def plan_changes(server: Server, admin: Session, policy: Settings) -> list[Change]:
    """Return the changes that make `server` comply with `policy`, the arguments of HARDENING_POLICY_SPEC.

    Raises TargetError if the policy is invalid or would lock the administrator out.
    """
    accounts = {str(account): account for account in read_accounts_without_mutual_tls(server, admin)}
    applications = parse_application_accounts(policy)
    administrator = admin.fetch_value("SELECT CURRENT_USER()")
    if administrator in applications:
        raise TargetError(f"hardening_accounts: {administrator} is the administrator, and keeps its privileges")
    # Otherwise a mistyped name would remove the account that it was meant to keep.
    if missing := [name for name in policy["keep_accounts"] if name not in accounts]:
        raise TargetError(
            f"hardening_keep_accounts: there is no account {missing[0]}", remedy="write USER@HOST, unquoted"
        )
    forbidden = list_forbidden_accounts(accounts.values(), {*policy["keep_accounts"], *applications})
    if administrator in map(str, forbidden):
        raise TargetError(
            f"the administrator {administrator} is {' and '.join(list_violations(accounts[administrator]))}, "
            "and removing it "
            "would lock you out. Nothing was changed",
            remedy="use a root@localhost with a password or socket authentication, or list it in "
            "hardening_keep_accounts",
        )
    uid = pwd.getpwnam(server.user).pw_uid
    violations = file_permissions.find_server_violations(dict(admin.run("SHOW GLOBAL VARIABLES")), uid)
    return [
        *_plan_removals(server, admin, forbidden),
        *_plan_test_database(admin, policy["test_database"]),
        *(
            change
            for name, application in applications.items()
            for change in plan_application_account(server, admin, application, accounts.get(name))
        ),
        *(
            Change(f"tighten {violation}", partial(violation.fix_permissions, uid), is_irreversible=True)
            for violation in violations
        ),
    ]


def plan_application_account(
    server: Server, admin: Session, application: ApplicationAccount, account: Account | None
) -> Iterator[Change]:
    """Yield the changes that make `account` match `application`. `account` is None if it does not exist yet."""
    users = (application.name,)
    if account is None or not application.has_expected_password(account):
        set_password = partial(application.set_password, admin, server.traits, is_new=account is None)
        yield Change(
            f"{'set the password of' if account else 'create'} {application}",
            set_password,
            users,
            creates_account=account is None,
        )
    name = (application.name, application.host.lower())
    if certificate_accounts.is_mutual(server) and name[1] != "localhost" and not (account and account.requires_tls):
        require = partial(certificate_accounts.require_certificates, server, admin, only=[name])
        yield Change(f"require a certificate of {application}, as tls: mutual does", require, users)
    if account is None or not application.has_expected_grants(admin):
        description = f"give {application} {application.access} access to {application.database}, and no more"
        yield Change(description, partial(application.set_grants, admin), users)


def _plan_removals(server: Server, admin: Session, accounts: list[Account]) -> Iterator[Change]:
    """Yield a change that drops each of `accounts`, or locks it if it is the definer of a stored object."""
    if not accounts:
        return
    query = " UNION ".join(
        f"SELECT CAST(DEFINER AS BINARY) FROM information_schema.{table}" for table in _DEFINER_TABLES
    )
    definers = {definer for (definer,) in admin.run(query)}
    for account in accounts:
        reasons = ", ".join(list_violations(account))
        if str(account).encode() in definers:
            description = f"lock {account} ({reasons}), as views, routines, triggers or events run under its name"
            yield Change(
                description, partial(admin.run, f"ALTER USER {account.quoted_name} ACCOUNT LOCK"), (account.user,)
            )
        else:
            yield Change(
                f"remove {account} ({reasons})", partial(_remove_account, server, admin, account), (account.user,)
            )


def _remove_account(server: Server, admin: Session, account: Account) -> None:
    """Drop `account`, after appending its definition to REMOVED_ACCOUNTS_FILE so that it can be restored by hand."""
    for statement in server.traits.show_create_user_settings:
        admin.run(statement)
    rows = admin.run(f"SHOW CREATE USER {account.quoted_name}") + admin.run(f"SHOW GRANTS FOR {account.quoted_name}")
    record_file = server.home / REMOVED_ACCOUNTS_FILE
    existing_text = record_file.read_text(encoding="utf-8") if record_file.exists() else ""
    write_atomic(record_file, existing_text + "".join(f"{statement};\n" for (statement,) in rows))
    admin.run(f"DROP USER {account.quoted_name}")


def _plan_test_database(admin: Session, policy: str) -> Iterator[Change]:
    if patterns := default_database.list_public_grants(admin):
        description = f"revoke every account's access to {' and '.join(patterns)}"
        yield Change(description, partial(default_database.revoke_public_grants, admin), ("", "PUBLIC"))
    if policy != "keep" and default_database.has_test_database(admin):
        object_count = default_database.count_objects(admin)
        if object_count and policy != "drop":
            raise TargetError(
                f"the database test holds tables, views, routines or events ({object_count}). Nothing was changed",
                remedy="set hardening_test_database to drop or to keep",
            )
        yield Change("drop the database test", partial(admin.run, "DROP DATABASE IF EXISTS test"), is_irreversible=True)
