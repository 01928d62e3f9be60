#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: selinux_proof
short_description: Prove an SELinux mode
description:
  - Checks the kernel's mode, the domain of the running server, and whether the server can read a file that its policy
    denies.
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
    description: The expected mode. Omit it to report the mode without checking it.
    type: str
"""

EXAMPLES = r"""
- name: Prove an SELinux mode
  labkit.lab.selinux_proof:
    server: "{{ labkit_server }}"
    level: enforcing
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module sets.
  returned: success
  type: complex
  contains:
    selinux_proof:
      description: The proof's C(level), C(status) (C(pass), C(fail) or C(unknown)), C(evidence) and C(details).
      type: dict
"""

from ansible_collections.labkit.lab.plugins.module_utils.controls.kernel import probes
from ansible_collections.labkit.lab.plugins.module_utils.lab.service import InstanceService
from ansible_collections.labkit.lab.plugins.module_utils.lsm import selinux_policy, state
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments
from ansible_collections.labkit.lab.plugins.module_utils.proofs import Proof, run_host_proof
from ansible_collections.labkit.lab.plugins.module_utils.server import Server

ARGUMENT_SPEC = {"server": {"type": "dict"}, "level": {"type": "str"}, "denials_info": {"type": "dict", "default": {}}}
_MODE_DESCRIPTIONS = {
    state.DISABLED: "SELinux is out of the kernel",
    state.NO_POLICY: "SELinux is in the kernel with no policy loaded, so its hooks still run",
    state.PERMISSIVE: "SELinux is permissive",
    state.ENFORCING: "SELinux is enforcing",
}


def probe_host(proof: Proof, server: Server | None, arguments: Arguments) -> None:
    level, current_state = arguments["level"], state.LsmState.from_running_kernel()
    proof.details["mode"] = current_state.mode
    proof.expect(
        level in (None, current_state.mode), f"{_MODE_DESCRIPTIONS[current_state.mode]}: {state.describe_boot()}"
    )
    if level not in (None, current_state.mode):
        return
    if server is None:
        if current_state.has_policy:
            domain = state.get_context_type(state.read_process_label("self"))
            proof.tell_reader(f"With no server to confine, the work ran in {domain}.")
        return
    if current_state.has_policy:
        label = state.read_process_label(InstanceService(server).require_pid())
        is_confined = state.get_context_type(label) == selinux_policy.SERVER_DOMAIN
        evidence = f"the server runs as {label}" + ("" if is_confined else f", not in {selinux_policy.SERVER_DOMAIN}")
        proof.expect(is_confined or level is None, evidence)
    if level and "apparmor" not in current_state.stack:
        probes.expect_denied_file_access(proof, server, is_refused=level == state.ENFORCING)
    if level and current_state.has_policy:
        verb = "refused" if level == state.ENFORCING else "would have refused"
        probes.report_denials(proof, "SELinux", arguments["denials_info"], verb)


if __name__ == "__main__":
    run_host_proof("selinux", ARGUMENT_SPEC, lambda level: level or state.AS_FOUND, probe_host)
