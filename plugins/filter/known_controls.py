"""The filter `labkit.lab.known_controls`."""

from __future__ import annotations

DOCUMENTATION = r"""
name: known_controls
short_description: Select the names that are controls, with their roles
description:
  - Looks for each name among the collection's controls and those in the directories that E(LABKIT_CONTROLS) lists.
    Any other name is ignored.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common.internal
options:
  _input:
    description: The candidate names.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
# [{"name": "audit", "role": "labkit.lab.audit"}, {"name": "tls", "role": "labkit.lab.tls"}]
controls: "{{ ['tls', 'log', 'audit'] | labkit.lab.known_controls }}"
"""

RETURN = r"""
_value:
  description:
    - The controls, sorted by name, which is the order in which they are applied.
    - Each has its C(name), and as C(role) the name to pass to M(ansible.builtin.include_role).
  type: list
  elements: dict
"""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Callable

from ansible_collections.labkit.lab.plugins.plugin_utils.control_roles import find_control_roles

_COLLECTION_DIRECTORY = Path(__file__).parents[2]


def select_known_controls(names: Collection[str]) -> list[dict[str, str]]:
    roles = find_control_roles(_COLLECTION_DIRECTORY)
    return [{"name": directory.name, "role": role} for directory, role in roles.items() if directory.name in names]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"known_controls": select_known_controls}
