#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: load_agent_connection
short_description: Set up a machine's connection to its load host
description:
  - Call it first without O(agent), to get the certificate that M(labkit.lab.load_agent) needs. Then call it with
    O(agent), to record and test the connection.
  - Fails if the lab has instances that were created for other endpoints.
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
    description: The lab's directory on the machine.
    type: path
    required: true
  endpoints:
    description:
      - The addresses by which the machine and the load host reach each other.
      - If omitted, the lab has no load host, and any record of one is deleted.
    type: dict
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
  agent:
    description: The result C(agent) of M(labkit.lab.load_agent).
    type: dict
    suboptions:
      certificate:
        description: The agent's certificate as PEM text.
        type: str
        required: true
      port:
        description: The port on which the agent listens.
        type: int
        required: true
"""

EXAMPLES = r"""
- name: Create the machine's certificate
  labkit.lab.load_agent_connection:
    lab: "{{ labkit_lab_dir }}"
    endpoints: "{{ load_host_endpoints }}"
  register: connection_result

- name: Record and test the connection to the agent
  labkit.lab.load_agent_connection:
    lab: "{{ labkit_lab_dir }}"
    endpoints: "{{ load_host_endpoints }}"
    agent: "{{ hostvars.load1.agent_result.agent }}"
"""

RETURN = r"""
certificate:
  description: The machine's certificate as PEM text.
  returned: if O(endpoints) is given
  type: str
"""

from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.lab import directory
from ansible_collections.labkit.lab.plugins.module_utils.load import agent_setup
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.system import rpc

ARGUMENT_SPEC = {
    "lab": {"type": "path", "required": True},
    "endpoints": {
        "type": "dict",
        "options": {
            "name": {"type": "str", "required": True},
            "address": {"type": "str", "required": True},
            "machine_address": {"type": "str", "required": True},
            "client_address": {"type": "str", "required": True},
        },
    },
    "agent": {
        "type": "dict",
        "options": {"certificate": {"type": "str", "required": True}, "port": {"type": "int", "required": True}},
    },
}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    lab, endpoints = Path(arguments["lab"]), arguments["endpoints"]
    agent_setup.require_same_endpoints(lab, endpoints)
    if not endpoints:
        has_stale_record = rpc.has_load_host(lab)  # from a play that failed before it created an instance
        rpc.get_load_host_file(lab).unlink(missing_ok=True)
        return {"changed": has_stale_record}
    changed = directory.create_lab(lab)
    certificate = rpc.ensure_certificate(lab / rpc.STATE_DIRECTORY)
    if arguments["agent"]:
        changed |= agent_setup.register_agent(lab, endpoints, arguments["agent"])
    return {"changed": changed, "certificate": certificate}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task, supports_check_mode=False)
