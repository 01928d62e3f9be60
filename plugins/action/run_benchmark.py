"""Measures each block that `labkit matrix run` requests. plugins/modules/run_benchmark.py documents it."""

from __future__ import annotations

from typing import Any

from ansible_collections.labkit.lab.plugins.plugin_utils.callback_client import connect_callback_socket
from ansible_collections.labkit.lab.plugins.plugin_utils.local_modules import LocalModuleAction


class ActionModule(LocalModuleAction):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = self._task.args
        message = arguments["message"]
        with connect_callback_socket(arguments["socket_path"], task_vars["inventory_hostname"]) as send_message:
            while (job := send_message(message)) is not None:
                module_arguments = {"lab": arguments["lab"], "tools": arguments["tools"], "job": job}
                result = self.run_module("labkit.lab.benchmark_block", module_arguments, task_vars)
                if result.get("failed") or result.get("unreachable"):
                    return result
                message = {
                    "kind": "measured",
                    "block": result.get("block"),
                    "failed_instance": result.get("failed_instance"),
                }
        return {"changed": False}
