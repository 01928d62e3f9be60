#!/usr/bin/python
"""Documentation of the action plugin of the same name."""

from __future__ import annotations

DOCUMENTATION = r"""
module: add_instance_host
short_description: Add an instance to the inventory as an alias of its machine
description:
  - Adds a host to the groups C(instances) and C(labkit_aliases) of the in-memory inventory, as
    M(ansible.builtin.add_host) does. It runs once for all the hosts of a play.
  - The host inherits the connection and privilege escalation variables of O(machine), and its C(server_flavour),
    C(server_version) and C(server_basedir). Its variable C(labkit_machine) is O(machine).
  - The result contains those variables, with any passwords, so set C(no_log) on the task.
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
  name:
    description: The instance's inventory host name.
    type: str
    required: true
  machine:
    description: The inventory host that the instance runs on.
    type: str
    required: true
  variables:
    description: The instance's own host variables, which take precedence over those that it inherits.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Add an instance that requires TLS on db1
  labkit.lab.add_instance_host:
    name: db1-tls
    machine: db1
    variables:
      labkit_instance_name: tls
      tls_level: required
  no_log: true
"""

RETURN = r"""
add_host:
  description: The host that was added, with the keys C(host_name), C(groups) and C(host_vars).
  returned: success
  type: dict
"""
