#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: load_agent
short_description: Run labkit's agent on a load host
description:
  - Starts the agent that runs load generators for one machine, or restarts it if its code or settings have changed.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
attributes:
  check_mode:
    support: none
  diff_mode:
    support: none
options:
  lab:
    description: The lab's directory on the load host.
    type: path
    required: true
  endpoints:
    description: The addresses by which the machine and the load host reach each other.
    type: dict
    required: true
    suboptions:
      name:
        description: The load host's name in the inventory.
        type: str
        required: true
      address:
        description: The load host's address, on which the agent listens.
        type: str
        required: true
      machine_address:
        description: The machine's address, which is the only one that the agent accepts.
        type: str
        required: true
      client_address:
        description: The source address of the load host's connections to the servers.
        type: str
        required: true
  machine_certificate:
    description:
      - The machine's certificate as PEM text, from M(labkit.lab.load_agent_connection). The agent trusts no other.
    type: str
    required: true
  tools:
    description: The path of each load tool, by name, as in the fact C(labkit_tools).
    type: dict
    required: true
  versions:
    description: The version of each load tool, by name, as in the fact C(labkit_tool_versions).
    type: dict
    required: true
  under_systemd:
    description: Whether the agent runs as a transient unit of the user's service manager.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Start the agent
  labkit.lab.load_agent:
    lab: "{{ labkit_lab_dir }}"
    endpoints: {name: load1, address: 192.0.2.20, machine_address: 192.0.2.10, client_address: 192.0.2.20}
    machine_certificate: "{{ hostvars.db1.connection_result.certificate }}"
    tools: "{{ labkit_tools }}"
    versions: "{{ labkit_tool_versions }}"
  register: agent_result
"""

RETURN = r"""
agent:
  description: The details that M(labkit.lab.load_agent_connection) needs to connect to the agent.
  returned: success
  type: dict
  contains:
    certificate:
      description: The agent's certificate as PEM text.
      type: str
    port:
      description: The port on which the agent listens.
      type: int
client_program:
  description: The command-line client to use on the load host.
  returned: success
  type: str
"""

import shutil
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.load.agent import AgentSettings, LoadHostEndpoints
from ansible_collections.labkit.lab.plugins.module_utils.load.agent_setup import ensure_agent_running
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module

ARGUMENT_SPEC = {
    "lab": {"type": "path", "required": True},
    "endpoints": {
        "type": "dict",
        "required": True,
        "options": {
            "name": {"type": "str", "required": True},
            "address": {"type": "str", "required": True},
            "machine_address": {"type": "str", "required": True},
            "client_address": {"type": "str", "required": True},
        },
    },
    "machine_certificate": {"type": "str", "required": True},
    "tools": {"type": "dict", "required": True},
    "versions": {"type": "dict", "required": True},
    "under_systemd": {"type": "bool", "default": False},
}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    lab = Path(arguments["lab"])
    endpoints: LoadHostEndpoints = arguments["endpoints"]
    settings: AgentSettings = {**endpoints, "tools": arguments["tools"], "versions": arguments["versions"]}
    unit = f"labkit-{lab.name}-load-agent.service" if arguments["under_systemd"] else ""
    connection_info, changed = ensure_agent_running(lab, settings, arguments["machine_certificate"], unit)
    return {"changed": changed, "agent": connection_info, "client_program": shutil.which("mariadb") or "mysql"}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task, supports_check_mode=False)
