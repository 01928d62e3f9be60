#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: lab_host_check
short_description: Fail if a host's own database server is in use
description:
  - Fails if a server that labkit did not start has clients or replicas, or is a replica. Changes nothing.
  - Must run as root.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
"""

EXAMPLES = r"""
- name: Fail if the host's own server is in use
  labkit.lab.lab_host_check:
  become: true
"""

RETURN = ""

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.managed.occupancy import list_server_users
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module

ARGUMENT_SPEC: Arguments = {}


def run_task(_arguments: Arguments, _check_mode: bool) -> Result:
    if users := list_server_users():
        raise TargetError(
            f"this host's own server is in use, and a lab would compete with it: it has {', '.join(users)}",
            remedy="put the hosts for labs in a group `machines`, or set labkit_allow_live_server: true for this one",
        )
    return {"changed": False}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
