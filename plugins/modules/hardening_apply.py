#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: hardening_apply
short_description: Harden a lab instance's accounts, test database and files
description:
  - Removes forbidden accounts and the test database, creates application accounts, and tightens file permissions.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.server
  - labkit.lab.controls.hardening_policy
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
"""

EXAMPLES = r"""
- name: Harden a lab instance's accounts, test database and files
  labkit.lab.hardening_apply:
    server: "{{ labkit_server }}"
    password_length: 14
"""

RETURN = r"""
changes:
  description: A description of each change.
  returned: success
  type: list
  elements: str
"""

from ansible_collections.labkit.lab.plugins.module_utils.controls.hardening import plan
from ansible_collections.labkit.lab.plugins.module_utils.controls.hardening.policy import HARDENING_POLICY_SPEC
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.module import SERVER_OPTION_SPEC, Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.server import Server

ARGUMENT_SPEC = {"server": SERVER_OPTION_SPEC, **HARDENING_POLICY_SPEC}


def run_task(arguments: Arguments, check_mode: bool) -> Result:
    server = Server.from_fact(arguments["server"])
    with server.admin() as admin:
        planned = plan.plan_changes(server, admin, arguments)
        if not check_mode:
            for change in planned:
                change.apply()
            if planned and (remaining := plan.plan_changes(server, admin, arguments)):
                raise TargetError(f"the server did not apply this change: {remaining[0].description}")
    return {"changed": bool(planned), "changes": [change.description for change in planned]}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
