"""Sends one message to the labkit command that runs the playbook. plugins/modules/send_message.py documents it."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ansible_collections.labkit.lab.plugins.plugin_utils.callback_client import connect_callback_socket


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = self._task.args
        machine = arguments.get("machine") or task_vars["inventory_hostname"]
        with connect_callback_socket(arguments["socket_path"], machine) as send_message:
            send_message(arguments["message"])
        return {"changed": False}
