#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: tls_accounts
short_description: Require a client certificate of every network account
description:
  - Sets C(REQUIRE X509) on each network account and records its original requirement, or restores those requirements.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.server
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  require_certificate:
    description: Whether to require certificates. If false, the original requirements are restored.
    type: bool
    required: true
"""

EXAMPLES = r"""
- name: Require a client certificate of every network account
  labkit.lab.tls_accounts:
    server: "{{ labkit_server }}"
    require_certificate: true
"""

RETURN = ""

from ansible_collections.labkit.lab.plugins.module_utils.controls.tls.certificate_accounts import (
    reject_cipher_only_accounts,
    require_certificates,
    restore_requirements,
)
from ansible_collections.labkit.lab.plugins.module_utils.module import SERVER_OPTION_SPEC, Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.server import Server

ARGUMENT_SPEC = {"server": SERVER_OPTION_SPEC, "require_certificate": {"type": "bool", "required": True}}


def run_task(arguments: Arguments, check_mode: bool) -> Result:
    server = Server.from_fact(arguments["server"])
    update_accounts = require_certificates if arguments["require_certificate"] else restore_requirements
    if (
        check_mode and not server.is_accepting_connections()
    ):  # the role's preflight runs before it starts a stopped server
        return {"changed": False}
    with server.admin() as admin:
        if arguments["require_certificate"]:
            reject_cipher_only_accounts(server, admin)
        changes = update_accounts(server, admin, check_mode=check_mode)
    diff = "".join(f"{user}@{host}: REQUIRE {requirement}\n" for (user, host), requirement in changes.items())
    return {"changed": bool(changes), "diff": {"prepared": diff}}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
