#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: host_resources_info
short_description: Return a host's available memory and disk space
description:
  - Returns the memory that is available on the host, and the free disk space for a directory.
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
    description: The directory whose file system is examined. If it does not exist, its nearest parent is used.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Read the available resources
  labkit.lab.host_resources_info:
    path: "{{ labkit_cache_dir }}"
  register: resources
"""

RETURN = r"""
memory:
  description: The available memory in bytes, or the container's memory limit if that is lower.
  returned: success
  type: int
disk:
  description: The free disk space in bytes.
  returned: success
  type: int
"""

from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.system.host_info import (
    get_available_memory_bytes,
    get_free_disk_bytes,
)

ARGUMENT_SPEC = {"path": {"type": "path", "required": True}}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    return {
        "changed": False,
        "memory": get_available_memory_bytes(),
        "disk": get_free_disk_bytes(Path(arguments["path"])),
    }


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
