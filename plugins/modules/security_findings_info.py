#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: security_findings_info
short_description: Audit the database server on a host
description:
  - Logs in as the client tools would, evaluates every rule of C(labkit audit), and returns the findings.
  - Changes nothing. The result holds no password or hash.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.login
attributes:
  check_mode:
    support: full
  diff_mode:
    support: N/A
    details: The module changes nothing.
options:
  administrators:
    description: The accounts, as C(USER@HOST), that may have administrative privileges, besides the packaged ones.
    type: list
    elements: str
    default: []
  thorough:
    description: Whether to lift the limits on the number of password hashes tested and of tablespace bytes read.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Audit the server
  labkit.lab.security_findings_info:
    defaults_file: /root/.my.cnf
    administrators: [dba@localhost]
  register: audit
"""

RETURN = r"""
server:
  description: The audit of the server.
  returned: success
  type: complex
  contains:
    flavour:
      description: The server's flavour.
      type: str
      sample: mariadb
    version:
      description: The value of the variable C(version).
      type: str
    has_unmodified_version:
      description: False if the option C(version) replaces the real version.
      type: bool
    distribution_build:
      description: Whether the server is a distribution's package, which may have backported fixes.
      type: bool
    findings:
      description:
        - One finding for each rule, with the keys C(id), C(severity), C(status), C(evidence), C(fix), C(role), C(level)
          and C(subjects).
      type: list
      elements: dict
    account:
      description: The account that the audit logged in as.
      type: str
"""


from ansible_collections.labkit.lab.plugins.module_utils.audit.client_login import LOGIN_OPTIONS_SPEC, ClientLogin
from ansible_collections.labkit.lab.plugins.module_utils.audit.context import AuditContext
from ansible_collections.labkit.lab.plugins.module_utils.audit.engine import audit_server
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module

ARGUMENT_SPEC = {
    **LOGIN_OPTIONS_SPEC,
    "administrators": {"type": "list", "elements": "str", "default": []},
    "thorough": {"type": "bool", "default": False},
}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    login = ClientLogin.from_module_arguments(arguments)
    with login.connect() as session:
        context = AuditContext(login, session, arguments["administrators"], arguments["thorough"])
        return {"changed": False, "server": audit_server(context)}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
