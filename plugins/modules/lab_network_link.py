#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: lab_network_link
short_description: Create a lab's rate-limited network link
description:
  - Creates two network namespaces for a lab, joined by a link of limited bandwidth, unless they exist already.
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
    description: The lab's directory.
    type: path
    required: true
  bits_per_second:
    description: The bandwidth of the link.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Create a link of 100 Mbit/s
  labkit.lab.lab_network_link:
    lab: "{{ labkit_lab_dir }}"
    bits_per_second: 100000000
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module sets.
  returned: success
  type: complex
  contains:
    labkit_link:
      description:
        - C(python) is the path of an interpreter that runs in the clients' namespace.
        - C(server_wrapper) is the path of the wrapper that starts a server in the servers' namespace.
      type: dict
"""

from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.lab import network_link
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.system import processes

ARGUMENT_SPEC = {"lab": {"type": "path", "required": True}, "bits_per_second": {"type": "int", "required": True}}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    directory = Path(arguments["lab"], "link")
    is_new = not processes.list_owned_pids(directory)
    if is_new:
        network_link.create_link(directory, arguments["bits_per_second"])
    fact = {"python": str(directory / "python"), "server_wrapper": str(directory / "server.json")}
    return {"changed": is_new, "ansible_facts": {"labkit_link": fact}}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task, supports_check_mode=False)
