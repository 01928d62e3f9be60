#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: hardening_proof
short_description: Prove a hardening level by attempting each forbidden action
description:
  - The level C(on) passes if every attempt is refused, and C(off) if any is allowed.
  - The proof needs the lab's account, so its status is C(unknown) for a managed server.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.proof
attributes:
  check_mode:
    support: none
  diff_mode:
    support: none
"""

EXAMPLES = r"""
- name: Prove a hardening level by attempting each forbidden action
  labkit.lab.hardening_proof:
    server: "{{ labkit_server }}"
    level: "on"
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module sets.
  returned: success
  type: complex
  contains:
    hardening_proof:
      description: The proof's C(level), C(status) (C(pass), C(fail) or C(unknown)), C(evidence) and C(details).
      type: dict
"""

import pwd
from contextlib import closing

from ansible_collections.labkit.lab.plugins.module_utils.controls.hardening import default_database, file_permissions
from ansible_collections.labkit.lab.plugins.module_utils.controls.hardening.plan import read_accounts_without_mutual_tls
from ansible_collections.labkit.lab.plugins.module_utils.controls.hardening.probes import (
    record_attempts,
    try_forbidden_actions,
)
from ansible_collections.labkit.lab.plugins.module_utils.database.accounts import list_violations
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments
from ansible_collections.labkit.lab.plugins.module_utils.proofs import Proof, expect_options, run_proof
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.sql import Session

ARGUMENT_SPEC: Arguments = {}


def probe_server(proof: Proof, server: Server, arguments: Arguments) -> None:
    if not server.is_lab:
        proof.cannot_tell("the proof needs the lab's account, so it runs on lab instances only; use labkit audit")
        return
    with server.admin() as admin, closing(try_forbidden_actions(server, admin)) as attempts:
        if arguments["level"] == "off":
            allowed = next((attempt for attempt, was_allowed in attempts if was_allowed), None)
            proof.expect(bool(allowed), f"{allowed} was allowed" if allowed else "all that it forbids was refused")
            return
        record_attempts(proof, attempts)
        inspect_accounts_and_files(proof, server, admin)
    expect_options(proof, server, "50-hardening.cnf")


def inspect_accounts_and_files(proof: Proof, server: Server, admin: Session) -> None:
    """Record any forbidden account, test database or permission violation.

    These are inspected instead of attempted, because a lab has only one client address and one Unix user.
    """
    problems = [
        f"{account} is {' and '.join(list_violations(account))}"
        for account in read_accounts_without_mutual_tls(server, admin)
        if list_violations(account)
    ]
    problems += ["the database test exists"] if default_database.has_test_database(admin) else []
    violations = file_permissions.find_server_violations(
        dict(admin.run("SHOW GLOBAL VARIABLES")), pwd.getpwnam(server.user).pw_uid
    )
    problems += [f"{violation} is open to others" for violation in violations]
    proof.expect(not problems, "; ".join(problems) or "no forbidden account, test database or open file is left")


if __name__ == "__main__":
    run_proof("hardening", ARGUMENT_SPEC, probe_server)
