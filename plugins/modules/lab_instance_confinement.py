#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: lab_instance_confinement
short_description: Set whether a security module confines a lab instance
description:
  - Records the setting, which applies to each later start of the server while the kernel runs O(module).
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.server
attributes:
  check_mode:
    support: none
  diff_mode:
    support: none
options:
  module:
    description: The security module.
    type: str
    choices: [selinux, apparmor]
    required: true
  confines:
    description: Whether the module confines the server.
    type: bool
    required: true
"""

EXAMPLES = r"""
- name: Set whether a security module confines a lab instance
  labkit.lab.lab_instance_confinement:
    server: "{{ labkit_server }}"
    module: selinux
    confines: true
"""

RETURN = ""

from ansible_collections.labkit.lab.plugins.module_utils.errors import UnsupportedHostError
from ansible_collections.labkit.lab.plugins.module_utils.lab import confinement
from ansible_collections.labkit.lab.plugins.module_utils.lsm import selinux_policy
from ansible_collections.labkit.lab.plugins.module_utils.module import SERVER_OPTION_SPEC, Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.server import Server

ARGUMENT_SPEC = {
    "server": SERVER_OPTION_SPEC,
    "module": {"type": "str", "choices": ["selinux", "apparmor"], "required": True},
    "confines": {"type": "bool", "required": True},
}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    server, module, confines = Server.from_fact(arguments["server"]), arguments["module"], arguments["confines"]
    if confines and not server.unit:
        raise UnsupportedHostError(f"{module} is never applied to the machine that Ansible runs on; use another host")
    if confines and module == "selinux" and server.port not in selinux_policy.SPARE_PORTS:
        raise UnsupportedHostError(
            f"SELinux lets servers have {len(selinux_policy.SPARE_PORTS)} spare ports, and all are taken"
        )
    return {"changed": confinement.set_confinement(server, module, confines)}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task, supports_check_mode=False)
