#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: lsm_proof
short_description: Prove a stack of Linux security modules
description:
  - Compares the kernel's list of active modules with O(level), and reports which of them confine the server.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.controls.host_proof
attributes:
  check_mode:
    support: none
  diff_mode:
    support: none
options:
  level:
    description: The expected modules. Omit it to report the stack without checking it.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Prove a stack of Linux security modules
  labkit.lab.lsm_proof:
    server: "{{ labkit_server }}"
    level: [yama, apparmor]
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module sets.
  returned: success
  type: complex
  contains:
    lsm_proof:
      description: The proof's C(level), C(status) (C(pass), C(fail) or C(unknown)), C(evidence) and C(details).
      type: dict
"""

from collections.abc import Sequence
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.controls.kernel import probes
from ansible_collections.labkit.lab.plugins.module_utils.lab.service import InstanceService
from ansible_collections.labkit.lab.plugins.module_utils.lsm import selinux_policy, state
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments
from ansible_collections.labkit.lab.plugins.module_utils.proofs import Proof, run_host_proof
from ansible_collections.labkit.lab.plugins.module_utils.server import Server

ARGUMENT_SPEC = {
    "server": {"type": "dict"},
    "level": {"type": "list", "elements": "str"},
    "denials_info": {"type": "dict", "default": {}},
}


def probe_host(proof: Proof, server: Server | None, arguments: Arguments) -> None:
    level, current_state = arguments["level"], state.LsmState.from_running_kernel()
    proof.expect(level is None or current_state.stack == set(level), state.describe_boot())
    pid = InstanceService(server).require_pid() if server else None
    confinements = {
        module: get_confinement(module, current_state, pid, arguments) for module in sorted(current_state.stack)
    }
    proof.details["confines"] = {module: confines for module, (confines, _unused) in confinements.items()}
    descriptions = {
        module: f"{module} {'confines the server' if confines else 'is only loaded'}"
        + (f" ({detail})" if detail else "")
        for module, (confines, detail) in confinements.items()
    }
    for description in descriptions.values():
        proof.add_evidence(description)
    if level:
        proof.tell_reader(f"Under lsm: {format_level(level)}, {'; '.join(descriptions.values())}.")
    if server and "apparmor" in (level or ()) and "apparmor" in current_state.stack:
        proof.expect(
            confinements["apparmor"][0],
            "the server has an enforced profile" if confinements["apparmor"][0] else descriptions["apparmor"],
        )
        probes.expect_denied_file_access(proof, server, is_refused=True)
        probes.report_denials(proof, "AppArmor", arguments["denials_info"])


def get_confinement(
    module: str, current_state: state.LsmState, pid: int | None, arguments: Arguments
) -> tuple[bool, str]:
    """Return whether `module` confines the server process `pid`, and the detail that shows it."""
    if module == "yama":
        return False, f"ptrace_scope is {Path('/proc/sys/kernel/yama/ptrace_scope').read_text().strip()}"
    if module == "selinux":
        domain = state.get_context_type(state.read_process_label(pid)) if pid else ""
        is_confined = current_state.mode == state.ENFORCING and domain == selinux_policy.SERVER_DOMAIN
        return is_confined, ", ".join(filter(None, (current_state.mode, domain)))
    if module == "apparmor" and pid:
        label = state.read_process_label(pid)
        return label.endswith(" (enforce)"), label.replace(" (", ", ").rstrip(")")
    return module == "tomoyo" and bool(arguments["denials_info"].get("tomoyo_enforces")), ""


def format_level(level: Sequence[str] | None) -> str:
    return state.AS_FOUND if level is None else "+".join(level) or "none"


if __name__ == "__main__":
    run_host_proof("lsm", ARGUMENT_SPEC, format_level, probe_host)
