#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: preflight_info
short_description: List what levels of controls would break on a server
description:
  - Runs the checks of C(labkit preflight) on the host's server. It logs in as the client tools do, and changes nothing.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.login
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  request:
    description: The level and the options of each control to check, by its name.
    type: dict
    required: true
  duration:
    description: The seconds for which to watch the server's clients.
    type: float
    default: 0
"""

EXAMPLES = r"""
- name: List the clients that would be locked out
  labkit.lab.preflight_info:
    request:
      tls: {level: required}
"""

RETURN = r"""
preflight:
  description: The C(breakages) and the C(notes), as C(PreflightRecord) in C(module_utils/controls/preflight_checks.py).
  returned: success
  type: dict
"""

from ansible_collections.labkit.lab.plugins.module_utils.audit.client_login import LOGIN_OPTIONS_SPEC, ClientLogin
from ansible_collections.labkit.lab.plugins.module_utils.controls.preflight_checks import run_preflight
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module

ARGUMENT_SPEC = {
    **LOGIN_OPTIONS_SPEC,
    "request": {"type": "dict", "required": True},
    "duration": {"type": "float", "default": 0},
}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    login = ClientLogin.from_module_arguments(arguments)
    return {"changed": False, "preflight": run_preflight(login.connect, arguments["request"], arguments["duration"])}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
