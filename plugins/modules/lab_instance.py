#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: lab_instance
short_description: Set up the files of a lab's instance
description:
  - Creates or updates an instance's directories, port, credentials and base options.
  - M(labkit.lab.lab_instance_service) creates its datadir and starts it.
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
  home:
    description: The instance's directory, directly inside a lab's.
    type: path
    required: true
  build:
    description: The server build, as in the fact C(labkit_build).
    type: dict
    required: true
    suboptions:
      flavour:
        description: The server's flavour.
        type: str
        required: true
      version:
        description: The server's full version.
        type: str
        required: true
      executable:
        description: The path of the server program.
        type: str
        required: true
      installer:
        description: The path of the program that initialises a datadir.
        type: str
        required: true
      client_program:
        description: The path of the command-line client.
        type: str
        required: true
      basedir:
        description: The build's base directory.
        type: str
        required: true
      plugin_dir:
        description: The directory of the build's plugins.
        type: str
        required: true
  options:
    description: The server options that labkit sets. The controls' options override them.
    type: dict
    default: {}
  settings:
    description: The server options that the user sets.
    type: dict
    default: {}
  address:
    description: The address on which the server listens.
    type: str
    required: true
  client_address:
    description: The only address from which the lab account may connect.
    type: str
    required: true
  under_selinux:
    description: Whether to prefer a port that SELinux's policy allows the server to bind.
    type: bool
    default: false
  under_systemd:
    description: Whether the server runs as a transient unit of the user's service manager.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Set up an instance
  labkit.lab.lab_instance:
    home: "{{ labkit_lab_dir }}/baseline"
    build: "{{ labkit_build }}"
    settings:
      innodb_buffer_pool_size: 64M
    address: 127.0.0.1
    client_address: 127.0.0.1
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module sets.
  returned: success
  type: complex
  contains:
    labkit_server:
      description: The instance's description, which controls and other modules take as their option C(server).
      type: dict
"""

from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.lab.instance import set_up_instance
from ansible_collections.labkit.lab.plugins.module_utils.lsm.selinux_policy import SPARE_PORTS
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module

ARGUMENT_SPEC = {
    "home": {"type": "path", "required": True},
    "build": {
        "type": "dict",
        "required": True,
        "options": {
            "flavour": {"type": "str", "required": True},
            "version": {"type": "str", "required": True},
            "executable": {"type": "str", "required": True},
            "installer": {"type": "str", "required": True},
            "client_program": {"type": "str", "required": True},
            "basedir": {"type": "str", "required": True},
            "plugin_dir": {"type": "str", "required": True},
        },
    },
    "options": {"type": "dict", "default": {}},
    "settings": {"type": "dict", "default": {}},
    "address": {"type": "str", "required": True},
    "client_address": {"type": "str", "required": True},
    "under_selinux": {"type": "bool", "default": False},
    "under_systemd": {"type": "bool", "default": False},
}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    home = Path(arguments["home"])
    unit = f"labkit-{home.parent.name}-{home.name}.service" if arguments["under_systemd"] else ""
    server, changed = set_up_instance(
        home,
        {**arguments["build"], "unit": unit},
        arguments["options"],
        arguments["settings"],
        arguments["address"],
        arguments["client_address"],
        preferred_ports=SPARE_PORTS if arguments["under_selinux"] else (),
    )
    return {"changed": changed, "ansible_facts": {"labkit_server": server.to_fact()}}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task, supports_check_mode=False)
