"""Runs the collection's modules inside Ansible's worker process when their target is the controller's own Python.

Ansible would otherwise pack each module with its imports, and start an interpreter that compiles them all again. That
takes several times longer than most of a lab's tasks do.
"""

from __future__ import annotations

import importlib
import importlib.util
import io
import json
import sys
import types
from contextlib import redirect_stdout, suppress
from functools import cache
from typing import Any

from ansible.module_utils import basic
from ansible.module_utils.common.json import Direction, get_module_encoder
from ansible.plugins.action import ActionBase

COLLECTION_PREFIX = "labkit.lab."
_MODULES_PACKAGE = "ansible_collections.labkit.lab.plugins.modules"
_SERIALIZATION_PROFILE = "legacy"


@cache
def compile_module(name: str) -> types.CodeType:
    """Import the dependencies of the collection's module `name`, such as "labkit.lab.tls_proof". Return its code."""
    module: Any = importlib.import_module(f"{_MODULES_PACKAGE}.{name.removeprefix(COLLECTION_PREFIX)}")
    code: types.CodeType = module.__loader__.get_code(module.__name__)
    return code


class LocalModuleAction(ActionBase):  # type: ignore[misc]
    """A base class for actions that run one of the collection's modules."""

    def run_module(self, name: str, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        """Return the result of the module `name` with `arguments`, in this process if that is equivalent."""
        if self._is_target_this_interpreter(task_vars):
            return self._run_in_process(name, {**arguments}, task_vars)
        result: dict[str, Any] = self._execute_module(name, arguments, task_vars=task_vars)
        return result

    def _run_in_process(self, name: str, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        self._update_module_args(name, arguments, task_vars)
        encoder = get_module_encoder(_SERIALIZATION_PROFILE, Direction.CONTROLLER_TO_MODULE)
        basic._ANSIBLE_ARGS = json.dumps({"ANSIBLE_MODULE_ARGS": arguments}, cls=encoder).encode()
        basic._ANSIBLE_PROFILE = _SERIALIZATION_PROFILE
        with redirect_stdout(io.StringIO()) as output, suppress(SystemExit):
            exec(compile_module(name), {"__name__": "__main__"})
        parsed = self._parse_returned_data({"stdout": output.getvalue(), "stderr": "", "rc": 0}, _SERIALIZATION_PROFILE)
        parsed.remove_internal_keys()
        result: dict[str, Any] = parsed.as_result_dict(for_round_trip=True)
        return result

    def _is_target_this_interpreter(self, task_vars: dict[str, Any]) -> bool:
        """Return whether Ansible would run the module with this Python, as this user and in this environment."""
        task = self._task
        if task.delegate_to or any(task.environment or ()) or self._connection.become:
            return False
        if self._connection.transport != "local" or not importlib.util.find_spec("pymysql"):
            return False
        interpreter = self._templar.template(task_vars.get("ansible_python_interpreter", ""))
        return bool(interpreter == sys.executable)
