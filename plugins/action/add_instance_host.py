"""Adds an instance to the inventory as an alias of its machine. plugins/modules/add_instance_host.py documents it."""

from __future__ import annotations

import re
from typing import Any

from ansible.plugins.action.add_host import ActionModule as AddHost

_CONNECTION_VARIABLE_PATTERN = re.compile(
    r"ansible_(host$|host_key|port|user|pass|connection|ssh_|sftp_|scp_|control_path|private_key|timeout|pipelining"
    r"|become|sudo|su_|shell_|remote_tmp|python_interpreter|paramiko_|libssh_|docker_|podman_)"
)
_SERVER_VARIABLES = ("server_flavour", "server_version", "server_basedir")


class ActionModule(AddHost):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Any = None) -> Any:
        name, machine, variables = (self._task.args[key] for key in ("name", "machine", "variables"))
        machine_variables = task_vars["hostvars"][machine]
        inherited_keys = [
            key for key in machine_variables if _CONNECTION_VARIABLE_PATTERN.match(key) or key in _SERVER_VARIABLES
        ]
        self._task.args = {
            "ansible_host": machine,
            **{key: machine_variables[key] for key in inherited_keys},
            **variables,
            "labkit_machine": machine,
            "name": name,
            "groups": ["instances", "labkit_aliases"],
        }
        return super().run(tmp, task_vars)
