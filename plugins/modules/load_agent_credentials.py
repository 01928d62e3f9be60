#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: load_agent_credentials
short_description: Copy an instance's client credentials to the load host
description:
  - Runs on the machine, and sends its load agent the instance's client option files and the PEM files that they name.
  - Neither the administrator's password nor the server's keys are sent.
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
"""

EXAMPLES = r"""
- name: Copy the client credentials to the load host
  labkit.lab.load_agent_credentials:
    server: "{{ labkit_server }}"
"""

RETURN = r""""""

from ansible_collections.labkit.lab.plugins.module_utils.load.remote_generator import send_credentials
from ansible_collections.labkit.lab.plugins.module_utils.module import SERVER_OPTION_SPEC, Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.system.rpc import RpcClient

ARGUMENT_SPEC = {"server": SERVER_OPTION_SPEC}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    server = Server.from_fact(arguments["server"])
    with RpcClient(server.home.parent) as rpc_client:
        return {"changed": send_credentials(rpc_client, server)}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task, supports_check_mode=False)
