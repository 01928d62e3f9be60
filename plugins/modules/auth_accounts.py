#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: auth_accounts
short_description: Switch a lab instance's accounts to or from PAM
description:
  - Switches the accounts of O(users) to the role's PAM service, or switches every account that uses it back to its
    earlier login method. Disables the accounts of revoked users.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.server
  - labkit.lab.controls.auth_users
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  use_pam:
    description: Whether accounts log in through PAM.
    type: bool
    required: true
"""

EXAMPLES = r"""
- name: Switch database accounts to or from PAM
  labkit.lab.auth_accounts:
    server: "{{ labkit_server }}"
    users: [{name: alice}]
    use_pam: true
"""

RETURN = r"""
accounts:
  description: A description of each change to an account.
  returned: success
  type: list
  elements: str
"""

from ansible_collections.labkit.lab.plugins.module_utils.controls.auth import plan
from ansible_collections.labkit.lab.plugins.module_utils.controls.auth.accounts import USERS_OPTION, parse_users
from ansible_collections.labkit.lab.plugins.module_utils.module import SERVER_OPTION_SPEC, Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.server import Server

ARGUMENT_SPEC = {
    "server": SERVER_OPTION_SPEC,
    "users": USERS_OPTION,
    "use_pam": {"type": "bool", "required": True},
}


def run_task(arguments: Arguments, check_mode: bool) -> Result:
    server, users = Server.from_fact(arguments["server"]), parse_users(arguments["users"])
    with server.admin() as admin:
        # The PAM service and the secrets exist only on this host, so the changes must not replicate.
        admin.run("SET SESSION sql_log_bin = 0")
        plan.validate_users(server, admin, users, needs_unix_account=False)
        changes = plan.plan_changes(server, admin, users, use_pam=arguments["use_pam"])
        for change in [] if check_mode else changes:
            change.apply()
    descriptions = [change.description for change in changes]
    return {"changed": bool(changes), "accounts": descriptions, "diff": {"prepared": "\n".join(descriptions)}}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
