#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: server_options
short_description: Write a lab instance's option files
description:
  - Writes several option files, readable only by their owner, in one task. The diff redacts secrets.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  files:
    description: The content of each file, by path.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Write a control's options
  labkit.lab.server_options:
    files: >-
      {{ {labkit_server.option_dir ~ '/50-example.cnf': {'local_infile': false} | labkit.lab.option_file} }}
"""

RETURN = ""

from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.system.option_writer import write_option_files

ARGUMENT_SPEC = {"files": {"type": "dict", "required": True}}


def run_task(arguments: Arguments, check_mode: bool) -> Result:
    diffs = write_option_files(arguments["files"], check_mode=check_mode)
    return {"changed": bool(diffs), "diff": diffs}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
