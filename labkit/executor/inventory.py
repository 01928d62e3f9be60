"""Writes inventory and variable files for ansible-runner."""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from labkit.executor.mitogen import is_mitogen_enabled


class _UnsafeTagDumper(yaml.SafeDumper):
    """Writes `_UnsafeText` with the tag !unsafe."""


class _UnsafeText(str):
    __slots__ = ()


_UnsafeTagDumper.add_representer(
    _UnsafeText, lambda dumper, text: dumper.represent_scalar("!unsafe", str(text), style='"')
)


def build_local_connection_variables(*, use_mitogen: bool = False) -> dict[str, str]:
    """Return the variables of a host that is this machine. `use_mitogen` is that of `run_playbook`."""
    # Mitogen splits the path as a shell would, and Ansible alone does not.
    python = shlex.quote(sys.executable) if use_mitogen and is_mitogen_enabled() else sys.executable
    return {"ansible_connection": "local", "ansible_python_interpreter": python}


def write_local_inventory(path: Path) -> None:
    """Write to `path` an inventory whose only machine is this one."""
    write_untemplated_yaml(path, {"machines": {"hosts": {"localhost": build_local_connection_variables()}}})


def write_untemplated_yaml(path: Path, data: Mapping[str, object]) -> None:
    """Write `data` to `path` as YAML, tagged so that Ansible never evaluates a {{ }} in a user's text."""
    path.write_text(yaml.dump(_mark_unsafe(data), Dumper=_UnsafeTagDumper, sort_keys=False))


def _mark_unsafe(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _mark_unsafe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_mark_unsafe(item) for item in value]
    return _UnsafeText(value) if isinstance(value, str) and "{" in value else value
