"""The lookup `labkit.lab.control_proofs`."""

from __future__ import annotations

DOCUMENTATION = r"""
name: control_proofs
short_description: Get the proofs that controls have set for the current host
description:
  - Reads C(NAME_proof) for each control, whatever the value of C(INJECT_FACTS_AS_VARS).
  - The proof module of a control outside the collection sets it in C(ansible_facts) alone. A host variable of that
    name, as set by M(ansible.builtin.set_fact), takes precedence.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common.internal
options:
  _terms:
    description: The names of the controls.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Print the status of the TLS proof
  ansible.builtin.debug:
    msg: "{{ lookup('labkit.lab.control_proofs', 'tls', 'encryption').tls.status }}"
"""

RETURN = r"""
_value:
  description: One mapping from each control's name to its proof.
  type: list
  elements: dict
"""

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleUndefinedVariable
from ansible.plugins.lookup import LookupBase


def get_proof(control_name: str, variables: Mapping[str, Any]) -> Any:
    """Return `NAME_proof` for `control_name` from the task's `variables`, or else from their `ansible_facts`."""
    name = f"{control_name}_proof"
    fact = variables.get("ansible_facts", {}).get(name)
    proof = variables.get(name, fact)
    if proof is None:
        raise AnsibleUndefinedVariable(f"{name} is undefined: tasks/prove.yml of control {control_name} must set it")
    # A variable equal to the fact may be Ansible's injected copy, whose use prints a deprecation warning.
    return fact if proof == fact else proof


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: Any = None, **_: Any) -> list[dict[str, Any]]:
        return [{control_name: get_proof(control_name, variables) for control_name in terms}]
