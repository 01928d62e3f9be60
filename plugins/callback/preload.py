"""Imports in Ansible's main process what each task's workers would otherwise import for themselves."""

from __future__ import annotations

DOCUMENTATION = r"""
name: preload
type: aggregate
short_description: Speed up a lab's playbooks by importing their plugins once
description:
  - Ansible forks a worker for every task on every host, and never caches the bytecode of a collection. This callback
    imports the plugins and modules in the main process, so that the workers inherit them.
  - It prints nothing and changes no result.
requirements:
  - Enable it with C(callbacks_enabled = labkit.lab.preload).
author: The labkit maintainers (!UNKNOWN)
"""

import gc
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.plugins import loader
from ansible.plugins.callback import CallbackBase

from ansible_collections.labkit.lab.plugins.plugin_utils.local_modules import COLLECTION_PREFIX, compile_module

# One plugin from each of Ansible's files that the lab's playbooks use.
_BUILTIN_PLUGINS = {
    loader.filter_loader: ("combine", "intersect"),
    loader.test_loader: ("truthy",),
    loader.lookup_loader: ("env", "varnames"),
    loader.connection_loader: ("local",),
    loader.shell_loader: ("sh",),
}
_PLUGINS_DIRECTORY = Path(__file__).parents[1]


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "labkit.lab.preload"
    CALLBACK_NEEDS_ENABLED = True

    def v2_playbook_on_start(self, playbook: Any) -> None:
        for plugin_loader, names in _BUILTIN_PLUGINS.items():
            for name in names:
                plugin_loader.get(f"ansible.builtin.{name}", class_only=True)
        for plugin_loader, directory in ((loader.filter_loader, "filter"), (loader.lookup_loader, "lookup")):
            for path in (_PLUGINS_DIRECTORY / directory).glob("*.py"):
                plugin_loader.get(f"{COLLECTION_PREFIX}{path.stem}", class_only=True)
        loader.action_loader.get(f"{COLLECTION_PREFIX}run_module", class_only=True)

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        if task.action.startswith(COLLECTION_PREFIX):
            with suppress(ImportError):  # the controller's Python needs no PyMySQL for remote hosts
                compile_module(task.action)
        gc.freeze()  # or a worker's garbage collector would make the kernel copy every page that it inherited
