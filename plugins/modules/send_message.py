#!/usr/bin/python
"""Documentation of the action plugin of the same name."""

from __future__ import annotations

DOCUMENTATION = r"""
module: send_message
short_description: Send a message to the labkit command that runs the playbook
description:
  - Sends one JSON message to labkit's callback server on the controller, and waits until it has been handled.
  - It runs on the controller, and does not connect to the host.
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
  socket_path:
    description: The Unix socket at which the callback server listens.
    type: path
    required: true
  message:
    description: The message. Its keys depend on the playbook, and the action adds the key C(machine).
    type: dict
    required: true
  machine:
    description: The machine that the message is about. The default is C(inventory_hostname).
    type: str
"""

EXAMPLES = r"""
- name: Send the boot id
  labkit.lab.send_message:
    socket_path: "{{ labkit_callback_socket }}"
    message:
      boot_id: "{{ __labkit_new_boot_id.stdout }}"
"""

RETURN = r"""#"""
