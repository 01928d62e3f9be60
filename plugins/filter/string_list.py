"""The filter `labkit.lab.string_list`."""

from __future__ import annotations

DOCUMENTATION = r"""
name: string_list
short_description: Convert a variable to a list of strings, as a module option of that type would
description:
  - A role's argument spec accepts a comma-separated string for a list, but does not convert the variable.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common.internal
options:
  _input:
    description: A list, a comma-separated string, or null.
    type: raw
    required: true
"""

EXAMPLES = r"""
# ["app@%", "backup@%"]
accounts: "{{ 'app@%, backup@%' | labkit.lab.string_list }}"
"""

RETURN = r"""
_value:
  description: The items, without surrounding white space and without empty ones.
  type: list
  elements: str
"""

from typing import Any, Callable

from ansible.module_utils.common.validation import check_type_list


def convert_to_string_list(value: object) -> list[str]:
    return [text for item in check_type_list(value or []) if (text := str(item).strip())]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"string_list": convert_to_string_list}
