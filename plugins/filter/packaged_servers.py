"""The filter `labkit.lab.packaged_servers`."""

from __future__ import annotations

DOCUMENTATION = r"""
name: packaged_servers
short_description: List the servers that instances need from the distribution's packages
description:
  - Reads C(server_flavour) and C(server_version) of each instance. An instance that sets C(server_basedir) needs no
    package.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common.internal
options:
  _input:
    description: The host variables of each instance.
    type: list
    elements: dict
    required: true
"""

EXAMPLES = r"""
# ["mariadb:", "mysql:8.4"]
servers: "{{ [{}, {'server_flavour': 'mysql', 'server_version': '8.4'}] | labkit.lab.packaged_servers }}"
"""

RETURN = r"""
_value:
  description: Each distinct C(FLAVOUR:VERSION), sorted. The version is empty if the instance requests none.
  type: list
  elements: str
"""

from collections.abc import Iterable, Mapping
from typing import Any, Callable


def list_packaged_servers(instances: Iterable[Mapping[str, Any]]) -> list[str]:
    packaged = (instance for instance in instances if not instance.get("server_basedir"))
    return sorted({f"{each.get('server_flavour', 'mariadb')}:{each.get('server_version', '')}" for each in packaged})


class FilterModule:
    def filters(self) -> dict[str, Callable[..., list[str]]]:
        return {"packaged_servers": list_packaged_servers}
