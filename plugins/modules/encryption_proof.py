#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: encryption_proof
short_description: Prove an encryption level by searching the server's files
description:
  - Writes a random marker and checks which files hold it in plaintext, and checks the existing tables on disk. Restarts
    the lab instance.
author: The labkit maintainers (!UNKNOWN)
extends_documentation_fragment:
  - labkit.lab.common
  - labkit.lab.common.internal
  - labkit.lab.common.proof
attributes:
  check_mode:
    support: none
  diff_mode:
    support: none
options:
  not_covered:
    description: What this flavour cannot encrypt, for the report's note on the level C(full).
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Prove an encryption level by searching the server's files
  labkit.lab.encryption_proof:
    server: "{{ labkit_server }}"
    level: full
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module sets.
  returned: success
  type: complex
  contains:
    encryption_proof:
      description: The proof's C(level), C(status) (C(pass), C(fail) or C(unknown)), C(evidence) and C(details).
      type: dict
"""

from ansible_collections.labkit.lab.plugins.module_utils.controls.encryption.marker_scan import (
    MarkerScan,
    scan_for_marker,
)
from ansible_collections.labkit.lab.plugins.module_utils.controls.encryption.probes import expect_opt_out_refused
from ansible_collections.labkit.lab.plugins.module_utils.database.tablespaces import (
    list_non_innodb_tables,
    read_tablespaces,
)
from ansible_collections.labkit.lab.plugins.module_utils.keyring import OPTION_FILE
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments
from ansible_collections.labkit.lab.plugins.module_utils.proofs import Proof, expect_options, run_proof
from ansible_collections.labkit.lab.plugins.module_utils.server import Server

ARGUMENT_SPEC = {
    "not_covered": {"type": "list", "elements": "str", "default": []},
}


def probe_server(proof: Proof, server: Server, arguments: Arguments) -> None:
    level = arguments["level"]
    scan = scan_for_marker(server)
    proof.details.update(
        marker=scan.marker, sample=scan.sample, found_in=[match.to_details() for match in scan.matches]
    )
    if not scan.canary_found:
        proof.cannot_tell("the search missed a marker in an unencrypted MyISAM table, so its silence proves nothing")
    check_marker(proof, level, scan)
    check_tables(proof, level, server)
    if level != "off":
        expect_options(proof, server, OPTION_FILE, "50-encryption.cnf")
        if server.traits.has_encryption_threads:
            with server.admin() as admin:
                expect_opt_out_refused(proof, admin, "lab")
    if level == "full":
        uncovered = ", ".join(arguments["not_covered"])
        proof.add_evidence(f"not covered, as the server cannot encrypt them: {uncovered}")
        proof.tell_reader(f"Full encryption on {server.flavour} does not cover {uncovered}.")


def check_marker(proof: Proof, level: str, scan: MarkerScan) -> None:
    """Record whether the files in which `scan` found the marker are those that `level` allows."""
    locations = ", ".join(map(str, scan.matches))
    is_in_tablespace = any(match.kind == "tablespace" for match in scan.matches)
    if not scan.sample:
        proof.cannot_tell("the marked table has no file of its own; is innodb_file_per_table off?")
    elif level == "full" and not locations:
        proof.expect(True, f"the marker is in none of {scan.searched_file_count} files, live or after a clean stop")
    elif level == "full" or is_in_tablespace:
        proof.expect(level == "off", f"the marker is readable in {locations}")
    else:
        proof.expect(
            level == "tables", f"the marker is hidden in its tablespace, and readable in {locations or 'no file'}"
        )


def check_tables(proof: Proof, level: str, server: Server) -> None:
    """Record whether the existing InnoDB tables are encrypted as `level` requires, and note tables of other engines."""
    with server.admin() as admin:
        spaces = read_tablespaces(admin, server.flavour)
        other_engines = list_non_innodb_tables(admin)
    tables = [space for space in spaces if space.holds_user_table]
    plaintext_names = [space.name for space in tables if not space.is_encrypted or space.is_readable_on_disk()]
    mismatched_names = [space.name for space in tables if (space.name in plaintext_names) != (level == "off")]
    if mismatched_names:
        proof.expect(False, f"{'encrypted' if level == 'off' else 'unencrypted'} tables: {', '.join(mismatched_names)}")
    elif tables:
        proof.expect(
            True, f"{len(tables)} of {len(tables)} InnoDB tables are {'plain' if plaintext_names else 'ciphertext'}"
        )
    if level != "off" and other_engines:
        proof.details["other_engines"] = [f"{name} ({engine})" for name, engine in other_engines]
        names = ", ".join(proof.details["other_engines"])
        proof.add_evidence(f"outside InnoDB, so not shown to be encrypted: {names}")
        proof.tell_reader(f"On {server.flavour} these tables are outside InnoDB; take them as unencrypted: {names}.")
    if level == "full":
        for space in spaces:
            if space.name == "mysql" and space.is_readable_on_disk():
                proof.expect(False, f"{space.path.name} (mysql tablespace) is readable")


if __name__ == "__main__":
    run_proof("encryption", ARGUMENT_SPEC, probe_server)
