#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: route_info
short_description: Return the addresses of a connection to another host
description:
  - Asks the kernel which IPv4 addresses a connection from this host to O(destination) would have. No packet is sent to
    it.
  - Fails if O(destination) is this host, or if there is no route to it.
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
  source:
    description: The local address to connect from. If omitted, the kernel chooses it.
    type: str
  destination:
    description: The other host's name or address.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Resolve the route to the load host
  labkit.lab.route_info:
    destination: load1.example.com
  register: route
"""

RETURN = r"""
source:
  description: This host's address in the connection.
  returned: success
  type: str
destination:
  description: The other host's address.
  returned: success
  type: str
default_source:
  description: This host's address for a client that binds none.
  returned: success
  type: str
"""

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.system.host_info import resolve_route

ARGUMENT_SPEC = {"source": {"type": "str"}, "destination": {"type": "str", "required": True}}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    try:
        source, destination = resolve_route(arguments["source"], arguments["destination"])
        default_source, _unused = resolve_route(None, destination)
    except TargetError as error:
        raise TargetError(
            error.fact,
            remedy="set labkit_address, on the machine or its load host, to the address that the other reaches it at",
        ) from None
    return {"changed": False, "source": source, "destination": destination, "default_source": default_source}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
