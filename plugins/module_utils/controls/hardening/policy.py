"""The module options that describe a hardening policy, which hardening_apply and hardening_options_info share."""

from __future__ import annotations

from ...errors import TargetError
from ...managed.control import Settings
from ...module import Arguments
from .application_accounts import PRIVILEGES_BY_ACCESS, ApplicationAccount

HARDENING_POLICY_SPEC: Arguments = {
    "password_length": {"type": "int", "required": True, "no_log": False},
    "keep_accounts": {"type": "list", "elements": "str", "default": []},
    "test_database": {"type": "str", "choices": ["drop_if_empty", "drop", "keep"], "default": "drop_if_empty"},
    "accounts": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "name": {"type": "str", "required": True},
            "host": {"type": "str", "required": True},
            "database": {"type": "str", "required": True},
            "access": {"type": "str", "choices": list(PRIVILEGES_BY_ACCESS), "required": True},
            "password": {"type": "str", "required": True, "no_log": True},
        },
    },
}


def parse_application_accounts(policy: Settings) -> dict[str, ApplicationAccount]:
    """Return the accounts of `policy` by USER@HOST. Raise TargetError for an invalid or repeated one."""
    applications: dict[str, ApplicationAccount] = {}
    for application in (ApplicationAccount(**{key: str(entry[key]) for key in entry}) for entry in policy["accounts"]):
        application.validate_declaration(policy["password_length"])
        if applications.setdefault(str(application), application) is not application:
            raise TargetError(f"hardening_accounts: {application} is listed twice")
    return applications
