"""Runs one of the collection's modules, and sets each fact that it returns as a host variable too.

Ansible copies `ansible_facts` to top-level variables only under the deprecated setting INJECT_FACTS_AS_VARS.
meta/runtime.yml assigns this action to the modules, so `{{ labkit_server }}` needs neither that setting nor a
`set_fact` task.
"""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import VariableLayer

from ansible_collections.labkit.lab.plugins.plugin_utils.local_modules import LocalModuleAction


class ActionModule(LocalModuleAction):
    _supports_check_mode = True  # the module decides

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            result = self.run_module(self._task.resolved_action, self._task.args, task_vars)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        if facts := result.get("ansible_facts"):
            self.register_host_variables(facts, VariableLayer.EPHEMERAL_FACT)
        return result
