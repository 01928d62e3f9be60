#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: tls_proof
short_description: Prove a TLS level by real sessions
description:
  - Checks the server's view of each load generator's sessions, and attempts the logins that O(level) must refuse.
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
  version:
    description: The expected protocol version, such as V(TLSv1.3), or V(any).
    type: str
    default: any
  cipher:
    description: The allowed ciphers, separated by colons.
    type: str
  cells:
    description: The run's cells, whose load generators are started. With none, a plain client is used.
    type: list
    elements: dict
    default: []
  tools:
    description: The paths of the load tools, by name.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Prove a TLS level by real sessions
  labkit.lab.tls_proof:
    server: "{{ labkit_server }}"
    level: required
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module sets.
  returned: success
  type: complex
  contains:
    tls_proof:
      description: The proof's C(level), C(status) (C(pass), C(fail) or C(unknown)), C(evidence) and C(details).
      type: dict
"""

from collections.abc import Mapping

from ansible_collections.labkit.lab.plugins.module_utils.controls.tls import probes
from ansible_collections.labkit.lab.plugins.module_utils.database.connections import (
    SessionTransport,
    read_transports,
    wait_for_logins,
)
from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.module_utils.load.jobs import CellJob
from ansible_collections.labkit.lab.plugins.module_utils.load.remote_generator import open_generator
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments
from ansible_collections.labkit.lab.plugins.module_utils.proofs import Proof, expect_options, run_proof
from ansible_collections.labkit.lab.plugins.module_utils.server import Server
from ansible_collections.labkit.lab.plugins.module_utils.sql import Session, build_tls_context
from ansible_collections.labkit.lab.plugins.module_utils.system.rpc import LoadHostUnreachableError

ARGUMENT_SPEC = {
    "version": {"type": "str", "default": "any"},
    "cipher": {"type": "str"},
    "cells": {"type": "list", "elements": "dict", "default": []},
    "tools": {"type": "dict", "default": {}},
}


def probe_server(proof: Proof, server: Server, arguments: Arguments) -> None:
    level = arguments["level"]
    with server.admin() as admin:
        if level == "off" and not admin.fetch_value("SELECT @@performance_schema"):
            probes.expect_refusal(proof, server.client, "a login with TLS", build_tls_context())
        else:
            check_sessions(proof, server, admin, arguments)
    if level != "off":
        options = server.read_client_options()
        probes.expect_plaintext_login(proof, server.client, is_accepted=level == "offered")
        probes.expect_excluded_version_refused(
            proof, server.client, arguments["version"], arguments["cipher"], (options["ssl-cert"], options["ssl-key"])
        )
        expect_options(proof, server, "50-tls.cnf")
    if level == "mutual":
        probes.expect_certificate_required(proof, server.client, server.home)


def check_sessions(proof: Proof, server: Server, admin: Session, arguments: Arguments) -> None:
    """Record whether each client's sessions have the requested TLS level, version, cipher and compression."""
    compressing_clients = {cell["client"] for cell in arguments["cells"] if cell["compress"]}
    failed_cells: dict[str, str] = {}
    sessions = collect_client_transports(server, admin, arguments, failed_cells)
    if failed_cells:
        proof.details["failed_cells"] = failed_cells  # the run measures none of them
    for client, client_transports in sessions.items():
        proof.details.setdefault("sessions", {})[client] = sorted(map(str, client_transports))
        proof.details.setdefault("origins", {})[client] = sorted({transport.host for transport in client_transports})
        if not client_transports:
            proof.cannot_tell(f"the server shows no session of {client}; is performance_schema off?")
        for transport in client_transports:
            # Otherwise the effect of compression would be attributed to TLS.
            has_expected_compression = transport.is_compressed == (client in compressing_clients)
            proof.expect(
                is_expected_transport(transport, arguments) and has_expected_compression, f"{client}: {transport}"
            )


def collect_client_transports(
    server: Server, admin: Session, arguments: Arguments, failed_cells: dict[str, str]
) -> dict[str, set[SessionTransport]]:
    """Return the sessions of each kind of load generator, or of a plain client if there is none.

    A cell whose generator does not start is added to `failed_cells`, with the reason.
    """
    sessions: dict[str, set[SessionTransport]] = {}
    for cell in arguments["cells"]:
        try:
            if cell["client"] not in sessions:
                sessions[cell["client"]] = observe_generator(server, admin, cell, arguments["tools"])
        except LoadHostUnreachableError:
            raise
        except TargetError as error:
            failed_cells[cell["id"]] = str(error)
    if not sessions:
        with server.client() as session:
            session_id = session.fetch_value("SELECT CONNECTION_ID()")
            sessions["the lab account"] = {
                transport for connection_id, transport in read_transports(admin).items() if connection_id == session_id
            }
    return sessions


def observe_generator(server: Server, admin: Session, cell: CellJob, tools: Mapping[str, str]) -> set[SessionTransport]:
    """Start the load generator of `cell`, and return the transports of the sessions that it opens."""
    existing = read_transports(admin)
    with open_generator(server, cell, tools) as generator:
        generator.wait_until_connected()
        wait_for_logins(admin, server.read_client_options()["user"])
        new_transports = (
            transport for connection_id, transport in read_transports(admin).items() if connection_id not in existing
        )
        # A program may prepare over the socket first, and that session may not have closed yet.
        return {transport for transport in new_transports if transport.user != server.read_admin_options()["user"]}


def is_expected_transport(transport: SessionTransport, arguments: Arguments) -> bool:
    if arguments["level"] == "off":
        return not transport.cipher
    return (
        bool(transport.cipher)
        and arguments["version"] in ("any", transport.version)
        and (not arguments["cipher"] or transport.cipher in arguments["cipher"].split(":"))
    )


if __name__ == "__main__":
    run_proof("tls", ARGUMENT_SPEC, probe_server)
