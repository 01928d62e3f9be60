#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: audit_log_proof
short_description: Prove an audit level by the events that reach the log
description:
  - Causes a login, a failed login and a marked query, and checks that the log has exactly those that O(level) requires.
  - Unless O(level=off), also checks that the plugin cannot be unloaded, and that the log is private and rotates.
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
options:
  path:
    description: The audit log's path, used if the server does not report one.
    type: path
    required: true
  events:
    description: The role variable C(audit_events).
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Prove an audit level by the events that reach the log
  labkit.lab.audit_log_proof:
    server: "{{ labkit_server }}"
    level: queries
    path: "{{ labkit_server.home }}/audit/audit.log"
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module sets.
  returned: success
  type: complex
  contains:
    audit_proof:
      description: The proof's C(level), C(status) (C(pass), C(fail) or C(unknown)), C(evidence) and C(details).
      type: dict
"""

from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.controls.audit.probes import (
    expect_logged_events,
    generate_marked_events,
    list_expected_events,
)
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments
from ansible_collections.labkit.lab.plugins.module_utils.proofs import Proof, expect_options, run_proof
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.sql import Session, SqlError
from ansible_collections.labkit.lab.plugins.module_utils.system.logs import LogTail

ARGUMENT_SPEC = {
    "path": {"type": "path", "required": True},
    "events": {"type": "list", "elements": "str", "default": []},
}

_PLUGIN_IS_PERMANENT = 1702
_ROTATION_OPTIONS = ("server_audit_file_rotate_size", "server_audit_file_rotations")


def probe_server(proof: Proof, server: Server, arguments: Arguments) -> None:
    level, events = arguments["level"], arguments["events"]
    logs_statements = level == "queries" or (level != "off" and bool(events))
    with server.admin() as admin:
        options: dict[str, str] = dict(admin.run("SHOW GLOBAL VARIABLES LIKE 'server\\_audit\\_%'"))
        # Prefer the server's own value, since a setting may have moved the log.
        log = server.datadir / options.get("server_audit_file_path", str(arguments["path"]))
        if options.get("server_audit_logging") == "ON" and options["server_audit_output_type"] != "file":
            proof.cannot_tell("the audit log goes to syslog, where labkit cannot read it")
            return
        log_tail = LogTail(log)
        patterns = generate_marked_events(server.client, server.read_client_options()["user"], admin, events)
        expect_logged_events(proof, log_tail.read_new_text(), patterns, list_expected_events(level, events))
        if level != "off" and options:
            check_safeguards(proof, admin, log, options)
            expect_options(proof, server, "50-audit.cnf", tunable=_ROTATION_OPTIONS)
        if (
            logs_statements
            and (user := server.read_client_options().get("connect-user"))
            and is_user_excluded(user, options)
        ):
            proof.expect(False, f"the queries of {user}, the connect workload's account, are left out")
    if logs_statements:
        proof.tell_reader(
            "The audit log holds query text in clear, values included. Encryption at rest does not cover it."
        )


def is_user_excluded(user: str, options: dict[str, str]) -> bool:
    """Return whether `options` exclude `user` from the log. The list of included users takes precedence."""
    user_lists = (options.get(f"server_audit_{kind}_users") or "" for kind in ("incl", "excl"))
    included, excluded = (names.replace(",", " ").split() for names in user_lists)
    return user not in included if included else user in excluded


def check_safeguards(proof: Proof, admin: Session, log: Path, options: dict[str, str]) -> None:
    """Record whether the plugin cannot be unloaded, the directory of `log` is private, and the log rotates."""
    try:
        admin.run("UNINSTALL PLUGIN server_audit")
    except SqlError as error:
        proof.expect(error.code == _PLUGIN_IS_PERMANENT, f"unloading the plugin was refused ({error.code})")
    else:
        proof.expect(False, "the plugin could be unloaded")
    mode = log.parent.stat().st_mode & 0o777
    proof.expect(not mode & 0o077, f"the log's directory has mode {mode:04o}")
    rotates = int(options["server_audit_file_rotations"]) > 0
    proof.expect(
        rotates, f"it rotates at {options['server_audit_file_rotate_size']} bytes" if rotates else "it never rotates"
    )


if __name__ == "__main__":
    run_proof("audit", ARGUMENT_SPEC, probe_server)
