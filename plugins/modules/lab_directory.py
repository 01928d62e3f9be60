#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: lab_directory
short_description: Create, stop or remove a lab
description:
  - Manages the directory that holds a lab's instances, and the processes that belong to it.
  - Fails rather than use or remove a directory that labkit did not create.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  path:
    description: The lab's directory.
    type: path
    required: true
  state:
    description:
      - V(present) creates the directory.
      - V(stopped) shuts the lab's processes down cleanly, and keeps its files.
      - V(absent) kills the lab's processes and deletes the directory.
    type: str
    choices: [present, stopped, absent]
    default: present
  account:
    description:
      - The account that labkit created for its labs, if any.
      - If the module runs as that account, its Python gets a cache for the bytecode of later tasks.
    type: str
"""

EXAMPLES = r"""
- name: Create the lab
  labkit.lab.lab_directory:
    path: "{{ labkit_lab_dir }}"

- name: Remove the lab
  labkit.lab.lab_directory:
    path: "{{ labkit_lab_dir }}"
    state: absent
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module sets.
  returned: if O(state=present), except in check mode
  type: complex
  contains:
    labkit_host:
      description: The host's system, kernel, architecture, CPU, memory and file system.
      type: dict
"""

import signal
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.lab import bytecode_cache, directory
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.system import host_info, processes

ARGUMENT_SPEC = {
    "path": {"type": "path", "required": True},
    "state": {"type": "str", "choices": ["present", "stopped", "absent"], "default": "present"},
    "account": {"type": "str"},
}


def run_task(arguments: Arguments, check_mode: bool) -> Result:
    lab = Path(arguments["path"])
    if arguments["state"] == "stopped":
        pids = processes.list_owned_pids(lab)
        processes.stop_processes([] if check_mode else pids, signal.SIGTERM)
        return {"changed": bool(pids)}
    should_exist = arguments["state"] == "present"
    if check_mode:
        return {"changed": (lab / directory.MARKER_FILE).exists() != should_exist}
    if not should_exist:
        return {"changed": directory.remove_lab(lab)}
    if arguments["account"]:
        bytecode_cache.install_for_user(arguments["account"])
    return {"changed": directory.create_lab(lab), "ansible_facts": {"labkit_host": host_info.describe_host(lab)}}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
