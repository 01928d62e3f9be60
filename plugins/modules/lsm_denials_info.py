#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: lsm_denials_info
short_description: Read the SELinux and AppArmor denials of a lab instance
description:
  - Returns the denials since the server was first started confined, and whether TOMOYO confines it. Requires root.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.server
attributes:
  check_mode:
    support: full
  diff_mode:
    support: none
"""

EXAMPLES = r"""
- name: Read the SELinux and AppArmor denials of a lab instance
  labkit.lab.lsm_denials_info:
    server: "{{ labkit_server }}"
"""

RETURN = r"""
denials:
  description: The distinct denials, without those that the proofs cause.
  returned: success
  type: list
  elements: str
tomoyo_enforces:
  description: Whether the server's process has an enforcing TOMOYO profile.
  returned: success
  type: bool
"""

import re
from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils.controls.kernel.probes import DENIED_FILE_NAME
from ansible_collections.labkit.lab.plugins.module_utils.lab import confinement
from ansible_collections.labkit.lab.plugins.module_utils.lab.service import InstanceService
from ansible_collections.labkit.lab.plugins.module_utils.lsm import selinux_policy
from ansible_collections.labkit.lab.plugins.module_utils.lsm.apparmor import LAB_PROFILE
from ansible_collections.labkit.lab.plugins.module_utils.lsm.denials import Denial, read_denials
from ansible_collections.labkit.lab.plugins.module_utils.lsm.state import get_context_type
from ansible_collections.labkit.lab.plugins.module_utils.module import SERVER_OPTION_SPEC, Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.server import Server

ARGUMENT_SPEC = {"server": SERVER_OPTION_SPEC}
_TOMOYO_DIRECTORY = Path("/sys/kernel/security/tomoyo")


def run_task(arguments: Arguments, _check_mode: bool) -> Result:
    server = Server.from_fact(arguments["server"])
    start_time, pids = confinement.read_confined_starts(server.home)
    uses_pam = (server.home / "pam").exists()
    denials = [
        denial
        for denial in (read_denials(start_time) if pids else [])
        if is_server_denial(denial, pids, uses_pam) and DENIED_FILE_NAME not in denial.text
    ]
    pid = InstanceService(server).get_pid()
    return {
        "changed": False,
        "denials": list(dict.fromkeys(denial.text for denial in denials)),
        "tomoyo_enforces": bool(pid) and _TOMOYO_DIRECTORY.exists() and is_tomoyo_enforcing(pid or 0),
    }


def is_server_denial(denial: Denial, pids: set[int], uses_pam: bool) -> bool:
    """Return whether `denial` concerns one of the server's processes `pids`, or its PAM helper.

    A denial does not identify a helper's parent, so any non-system helper counts if the server `uses_pam`.
    """
    domain = get_context_type(denial.subject) or denial.subject
    if domain in (selinux_policy.HELPER_DOMAIN, f"{LAB_PROFILE}//pam"):
        return uses_pam and ":system_r:" not in denial.subject
    return domain in (selinux_policy.SERVER_DOMAIN, LAB_PROFILE) and denial.pid in pids


def is_tomoyo_enforcing(pid: int) -> bool:
    with (_TOMOYO_DIRECTORY / ".process_status").open("r+b", buffering=0) as status:
        status.write(f"{pid}\n".encode())
        profile = int(status.read(4096).split()[1])
    return bool(re.search(rf"\b{profile}-CONFIG\S*=.*mode=enforcing", (_TOMOYO_DIRECTORY / "profile").read_text()))


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
