"""The filter `labkit.lab.option_file`."""

from __future__ import annotations

DOCUMENTATION = r"""
name: option_file
short_description: Format a mapping as a MySQL or MariaDB option file
description:
  - Returns the text of an option file with one group, under a comment that says that labkit wrote it.
  - Each value is quoted and escaped. A boolean becomes C(ON) or C(OFF), and null gives an option without a value.
  - Fails unless each key starts with a letter and has only letters, digits, underscores, dots and hyphens.
author: The labkit maintainers (!UNKNOWN)
positional: group
options:
  _input:
    description: The options' values, by name.
    type: dict
    required: true
  group:
    description: The name of the option group.
    type: str
    default: mysqld
"""

EXAMPLES = r"""
- name: Write a control's server options
  ansible.builtin.copy:
    content: "{{ {'max_user_connections': 20, 'local_infile': false} | labkit.lab.option_file }}"
    dest: "{{ labkit_server.option_dir }}/50-example.cnf"
    mode: "0644"

- name: Write a control's client options
  ansible.builtin.copy:
    content: "{{ {'compress': none} | labkit.lab.option_file('client') }}"
    dest: "{{ labkit_server.home }}/client.d/50-example.cnf"
    mode: "0600"
"""

RETURN = r"""
_value:
  description: The text of the option file.
  type: str
"""

from typing import Callable

from ansible_collections.labkit.lab.plugins.module_utils.option_files import render_option_file


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"option_file": render_option_file}
