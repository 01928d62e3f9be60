#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: lab_instance_info
short_description: Read the configuration of a running lab instance
description:
  - Returns global variables, and the options that the server ignored when it started.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.server
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
options:
  variables:
    description: The names of the global variables to read.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Read the durability settings
  labkit.lab.lab_instance_info:
    server: "{{ labkit_server }}"
    variables: [sync_binlog, innodb_flush_log_at_trx_commit]
"""

RETURN = r"""
variables:
  description: The value of each of O(variables) that the server has.
  returned: success
  type: dict
ignored_options:
  description: The options that the server does not have, or accepts without any effect.
  returned: success
  type: list
  elements: str
"""

from ansible_collections.labkit.lab.plugins.module_utils.module import SERVER_OPTION_SPEC, Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.system.files import read_text_or_empty
from ansible_collections.labkit.lab.plugins.module_utils.system.logs import list_ignored_options

ARGUMENT_SPEC = {"server": SERVER_OPTION_SPEC, "variables": {"type": "list", "elements": "str", "required": True}}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    server = Server.from_fact(arguments["server"])
    with server.admin() as admin:
        variables = admin.get_variables(*arguments["variables"])
    ignored_options = list_ignored_options(read_text_or_empty(server.error_log))
    return {"changed": False, "variables": variables, "ignored_options": ignored_options}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
