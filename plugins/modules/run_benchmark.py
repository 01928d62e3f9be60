#!/usr/bin/python
"""Documentation of the action plugin of the same name."""

from __future__ import annotations

DOCUMENTATION = r"""
module: run_benchmark
short_description: Measure each block that labkit requests
description:
  - Sends O(message) to labkit's callback server on the controller. The reply is the job for one block, or null.
  - Runs M(labkit.lab.benchmark_block) on the host with that job, and sends its results C(block) and C(failed_instance)
    in a message of the kind C(measured). This repeats until the reply is null.
  - If the module fails or the host is unreachable, the task ends with the module's result.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
attributes:
  check_mode:
    support: none
  diff_mode:
    support: none
options:
  socket_path:
    description: The Unix socket at which the callback server listens.
    type: path
    required: true
  message:
    description: The first message, of the kind C(ready). The action adds the key C(machine) to every message.
    type: dict
    required: true
  lab:
    description: The lab's directory.
    type: path
    required: true
  tools:
    description: The fact C(labkit_tools), which has the path of each load tool.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Measure each block that labkit requests
  labkit.lab.run_benchmark:
    socket_path: "{{ labkit_callback_socket }}"
    message:
      kind: ready
      host: "{{ labkit_host }}"
      tools: "{{ labkit_tool_versions }}"
      programs: "{{ labkit_tools }}"
    lab: "{{ labkit_lab_dir }}"
    tools: "{{ labkit_tools }}"
"""

RETURN = r"""#"""
