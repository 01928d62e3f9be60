"""Finds the clients whose login an authentication level would change."""

from __future__ import annotations

from ...managed.control import Settings
from ...preflight.context import Preflight
from .accounts import parse_users, uses_pam_service


def check_auth_level(preflight: Preflight, settings: Settings) -> None:
    """Record the clients of the accounts that the level and users in `settings` would move to or from PAM."""
    users = parse_users(settings.get("users", []))
    revoked = {user.name for user in users if user.is_revoked}
    listed = {user.name for user in users} - revoked
    reasons = {}
    for account in preflight.accounts:
        if settings["level"] != "password" and account.user in listed and not uses_pam_service(account):
            reasons[str(account)] = "its current credentials would stop working: it would log in through PAM"
        elif settings["level"] == "password" and account.user not in revoked and uses_pam_service(account):
            reasons[str(account)] = "logs in through PAM, which would stop working"
    preflight.add_accounts_in_use("auth", reasons)
