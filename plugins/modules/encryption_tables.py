#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: encryption_tables
short_description: Convert existing tables to an encryption level and key
description:
  - Encrypts, decrypts or re-keys the existing tables, and waits until that is complete.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.server
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
options:
  level:
    description: The encryption level.
    type: str
    required: true
  key_file:
    description: The key file's path.
    type: path
    required: true
  key_id:
    description: The generation of the key that tables must use.
    type: int
    default: 1
  iops:
    description: The I/O limit of MariaDB's encryption threads during the conversion.
    type: int
    default: 10000
  is_verified:
    description: Whether this play has verified the encryption. If not, the module does so before it changes a table.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Convert existing tables to an encryption level and key
  labkit.lab.encryption_tables:
    server: "{{ labkit_server }}"
    level: tables
    key_file: "{{ labkit_server.key_dir }}/keys.txt"
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module sets.
  returned: success
  type: complex
  contains:
    encryption_plaintext_files:
      description:
        - The files that may still hold plaintext, each with the reason. It is empty for a lab instance and for the
          level C(off).
      type: dict
"""

from pathlib import Path

from ansible_collections.labkit.lab.plugins.module_utils import keyring
from ansible_collections.labkit.lab.plugins.module_utils.controls.encryption import table_conversion
from ansible_collections.labkit.lab.plugins.module_utils.controls.encryption.plaintext_files import find_plaintext_files
from ansible_collections.labkit.lab.plugins.module_utils.controls.encryption.probes import verify_encryption
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.managed.read_only import allow_admin_writes
from ansible_collections.labkit.lab.plugins.module_utils.module import SERVER_OPTION_SPEC, Arguments, Result, run_module
from ansible_collections.labkit.lab.plugins.module_utils.proofs import run_probe
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.sql import Session
from ansible_collections.labkit.lab.plugins.module_utils.system.files import hold_file_lock

ARGUMENT_SPEC = {
    "server": SERVER_OPTION_SPEC,
    "level": {"type": "str", "required": True},
    "key_file": {"type": "path", "required": True, "no_log": False},
    "key_id": {"type": "int", "default": 1},
    "iops": {"type": "int", "default": 10000},
    "is_verified": {"type": "bool", "default": False},
}


def run_task(arguments: Arguments, check_mode: bool) -> Result:
    server = Server.from_fact(arguments["server"])
    if check_mode:
        return convert_tables(server, arguments, check_mode)
    # A killed play's module may still be rewriting, and its thread settings would be mistaken for the original ones.
    with hold_file_lock(server.home / ".lock"):
        return convert_tables(server, arguments, check_mode)


def convert_tables(server: Server, arguments: Arguments, check_mode: bool) -> Result:
    level, key_file = arguments["level"], Path(arguments["key_file"])
    with server.admin() as admin:
        statements, has_pending_pages = table_conversion.plan_conversion(server, admin, level, arguments["key_id"])
        if not check_mode:
            try:
                if statements or has_pending_pages:
                    run_conversion(server, admin, arguments, statements)
            finally:
                keyring.save_fingerprints(server, key_file)
        plaintext = {} if level == "off" or server.is_lab else find_plaintext_files(admin, server, level)
    return {
        "changed": bool(statements) or has_pending_pages,
        "diff": {"prepared": "".join(f"{statement}\n" for statement in statements)},
        "ansible_facts": {"encryption_plaintext_files": plaintext},
    }


def run_conversion(server: Server, admin: Session, arguments: Arguments, statements: list[str]) -> None:
    """Run `statements`, and then MariaDB's encryption threads. Neither can be undone, so verification comes first."""
    level = arguments["level"]
    with allow_admin_writes(server, admin):
        if level != "off" and not (server.is_lab or arguments["is_verified"]):
            outcome = run_probe(lambda proof: verify_encryption(proof, server, admin))
            if outcome["status"] != "pass":
                raise TargetError(f"encryption failed its verification: {outcome['evidence']}; no table was rewritten")
        for statement in statements:
            admin.run(statement)
    if server.traits.has_encryption_threads and table_conversion.list_pending_tablespaces(admin, level):
        table_conversion.rewrite_pending_tablespaces(admin, level, arguments["iops"])


if __name__ == "__main__":
    run_module(ARGUMENT_SPEC, run_task)
