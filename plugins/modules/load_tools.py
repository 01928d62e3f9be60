#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: load_tools
short_description: Provide the programs that generate load
description:
  - Finds each tool on the host, or else unpacks its Debian packages into the cache, without root.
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
  tools:
    description: The sources of the tools by name, as C(roles/load_tools/vars/main.yml) defines them.
    type: dict
    required: true
  lmbench:
    description: Whether to provide lmbench too.
    type: bool
    default: false
  cache_dir:
    description: The directory of labkit's cache on the target.
    type: path
    required: true
"""

EXAMPLES = r"""
- name: Provide sysbench
  labkit.lab.load_tools:
    tools:
      sysbench:
        debs: [sysbench]
    cache_dir: "{{ labkit_cache_dir }}"
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module sets.
  returned: success
  type: complex
  contains:
    labkit_tools:
      description: The path of each tool, by name.
      type: dict
    labkit_tool_versions:
      description: The version of each tool, by name.
      type: dict
"""

from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.software import lmbench
from ansible_collections.labkit.lab.plugins.module_utils.software.cache import SoftwareCache
from ansible_collections.labkit.lab.plugins.module_utils.software.tools import obtain_tool

ARGUMENT_SPEC = {
    "tools": {"type": "dict", "required": True},
    "lmbench": {"type": "bool", "default": False},
    "cache_dir": {"type": "path", "required": True},
}


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    cache = SoftwareCache(Path(arguments["cache_dir"]))
    tools = {name: obtain_tool(name, source, cache) for name, source in arguments["tools"].items()}
    if arguments["lmbench"]:
        tools["lmbench"] = lmbench.obtain_lmbench(cache)
    facts = {
        "labkit_tools": {name: path for name, (path, _unused) in tools.items()},
        "labkit_tool_versions": {name: version for name, (_unused, version) in tools.items()},
    }
    return {"changed": cache.changed, "ansible_facts": facts}


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task, supports_check_mode=False)
