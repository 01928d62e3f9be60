"""The filter `labkit.lab.control_manifest`."""

from __future__ import annotations

DOCUMENTATION = r"""
name: control_manifest
short_description: Read the manifest of one of the collection's controls
description:
  - Unlike a lookup under C(role_path), it gives the same result in a task of any role.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common.internal
options:
  _input:
    description: The control's name.
    type: str
    required: true
"""

EXAMPLES = r"""
unsupported: "{{ ('audit' | labkit.lab.control_manifest).unsupported }}"
"""

RETURN = r"""
_value:
  description: The content of the role's C(control.yml).
  type: dict
"""

from pathlib import Path
from typing import Any, Callable

import yaml

from ansible_collections.labkit.lab.plugins.plugin_utils.control_roles import MANIFEST_FILE

_ROLES_DIRECTORY = Path(__file__).parents[2] / "roles"


def read_control_manifest(name: str) -> Any:
    return yaml.safe_load((_ROLES_DIRECTORY / name / MANIFEST_FILE).read_bytes())


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"control_manifest": read_control_manifest}
