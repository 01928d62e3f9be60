"""Finds the clients and statements that hardening would refuse."""

from __future__ import annotations

from collections.abc import Iterable

from ...database.accounts import Account, list_violations
from ...managed.control import Settings
from ...preflight.context import Preflight
from . import default_database, settings
from .plan import list_forbidden_accounts

_CONTROL = "hardening"


def check_hardening_level(preflight: Preflight, policy: Settings) -> None:
    """Record what the level and the kept accounts in `policy` would break."""
    if policy["level"] != "off":
        check_statements(preflight, policy)
        check_removals(
            preflight, preflight.accounts, policy.get("keep_accounts", []), policy.get("test_database", "drop")
        )


def check_statements(preflight: Preflight, policy: Settings) -> None:
    """Record the statements in the server's history that the hardened options would reject."""
    variables = preflight.variables
    if not settings.check_local_infile(variables)[0]:
        reason = "local_infile would be OFF"
        if not preflight.add_statements(_CONTROL, "LOAD DATA LOCAL", "^LOAD (DATA|XML) .*LOCAL INFILE", reason) and (
            load_count := int(preflight.session.get_status("Com_load")["Com_load"])
        ):
            evidence = f"LOAD DATA, with or without LOCAL, ran {load_count:,} times"
            preflight.add_breakage(_CONTROL, "LOAD DATA LOCAL", reason, evidence)
    file_directory = (policy.get("file_dir") or "").rstrip("/")
    if not settings.check_secure_file_priv(variables)[0] or file_directory not in (
        "",
        variables["secure_file_priv"].rstrip("/"),
    ):
        pattern = "INTO (OUTFILE|DUMPFILE)|LOAD_FILE|^LOAD (DATA|XML) INFILE"
        preflight.add_statements(_CONTROL, "file access", pattern, "secure_file_priv would restrict it")
    if "STRICT_" not in variables["sql_mode"]:
        reason = "caused warnings, which a strict sql_mode may turn into errors"
        preflight.add_statements(_CONTROL, "sql_mode", "^(INSERT|UPDATE|REPLACE) ", reason, warned=True)


def check_removals(
    preflight: Preflight, accounts: Iterable[Account], exempt_names: Iterable[str], test_database: str
) -> None:
    """Record the clients of the forbidden `accounts`, and the sessions that would lose a test database."""
    forbidden = list_forbidden_accounts(accounts, set(exempt_names))
    preflight.add_accounts_in_use(
        _CONTROL, {str(account): f"would be removed ({', '.join(list_violations(account))})" for account in forbidden}
    )
    has_public_grants = default_database.list_public_grants(preflight.session)
    is_dropped = test_database != "keep" and default_database.has_test_database(preflight.session)
    for client in preflight.clients if has_public_grants or is_dropped else ():
        if client.schema == "test" or (has_public_grants and client.schema.startswith("test_")):
            preflight.add_client(_CONTROL, client, f"uses the database {client.schema}, which it may lose")
