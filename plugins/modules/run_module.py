#!/usr/bin/python
"""Documentation of the action plugin of the same name."""

from __future__ import annotations

DOCUMENTATION = r"""
module: run_module
short_description: Run a module and set the facts that it returns as host variables
description:
  - No task names this action. C(meta/runtime.yml) assigns it to each module of the collection that returns
    C(ansible_facts) or that a local lab runs.
  - With a local connection to the controller's own Python, and without C(become), C(delegate_to) or C(environment),
    the module runs inside Ansible's worker process.
  - Each fact is also set as a host variable with the precedence of M(ansible.builtin.set_fact), so plays can read it
    whatever the value of C(INJECT_FACTS_AS_VARS).
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common.internal
"""

EXAMPLES = r"""
# With "action_plugin: labkit.lab.run_module" under plugin_routing.modules.lab_directory in meta/runtime.yml:
- name: Create the lab directory
  labkit.lab.lab_directory:
    path: /var/lib/labkit/labs/lab

- name: Print a fact that it returned
  ansible.builtin.debug:
    var: labkit_host
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module returned. The rest of its result is returned unchanged too.
  returned: when the module returns facts
  type: dict
"""
