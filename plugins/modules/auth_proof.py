#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: auth_proof
short_description: Prove a login level by real logins
description:
  - Attempts valid and invalid logins to a lab instance. Each invalid attempt starts from fresh state, and its refusal
    counts only if a valid login then succeeds.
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
  prompts:
    description: The role variable C(auth_prompts).
    type: str
    default: separate
  is_measured:
    description: Whether the workload C(connect) is measured. If so, its account is proven too.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Prove a login level by real logins
  labkit.lab.auth_proof:
    server: "{{ labkit_server }}"
    level: totp
"""

RETURN = r"""
ansible_facts:
  description: The facts that the module sets.
  returned: success
  type: complex
  contains:
    auth_proof:
      description: The proof's C(level), C(status) (C(pass), C(fail) or C(unknown)), C(evidence) and C(details).
      type: dict
"""

import time
from dataclasses import replace

from ansible_collections.labkit.lab.plugins.module_utils.controls.auth.accounts import (
    CONNECT_USER,
    PROOF_USER,
    UNENROLLED_USER,
    get_pam_plugin_library,
)
from ansible_collections.labkit.lab.plugins.module_utils.controls.auth.namespace import PamNamespace
from ansible_collections.labkit.lab.plugins.module_utils.controls.auth.probes import (
    LoginAttempt,
    advance_code,
    choose_wrong_code,
    expect_accepted,
    expect_refused,
    record_refusal,
)
from ansible_collections.labkit.lab.plugins.module_utils.controls.auth.totp_store import MAX_ATTEMPTS, Enrolment
from ansible_collections.labkit.lab.plugins.module_utils.module import Arguments
from ansible_collections.labkit.lab.plugins.module_utils.pam_client import TOTP_STEP_SECONDS, compute_totp
from ansible_collections.labkit.lab.plugins.module_utils.proofs import Proof, expect_options, run_proof
from ansible_collections.labkit.lab.plugins.module_utils.server import Server

ARGUMENT_SPEC = {"prompts": {"type": "str", "default": "separate"}, "is_measured": {"type": "bool", "default": False}}
_HASH_NAMES = {"y": "yescrypt", "gy": "gost-yescrypt", "6": "SHA-512", "2b": "bcrypt"}


def probe_server(proof: Proof, server: Server, arguments: Arguments) -> None:
    if arguments["level"] == "password":
        prove_password(proof, server)
        return
    namespace = PamNamespace(server)
    with server.admin() as admin:
        library = get_pam_plugin_library(admin)
    proof.details["plugin"] = library
    if arguments["level"] == "pam":
        prove_pam(proof, server, namespace)
    else:
        prove_totp(
            proof, server, namespace, None if arguments["prompts"] == "code_only" else namespace.ensure_password()
        )
        if arguments["prompts"] == "code_only":
            proof.tell_reader("With `prompts: code_only` a login takes a code and no password: one factor, not two.")
    expect_options(proof, server, "50-auth.cnf")
    if arguments["is_measured"]:
        prove_measured_account(proof, server, arguments["level"])
        report_cost_notes(proof, namespace, arguments["level"], library)


def prove_password(proof: Proof, server: Server) -> None:
    options = server.read_client_options()
    valid_login = LoginAttempt(server.client, options["user"], options["password"])
    expect_refused(proof, "a wrong password", replace(valid_login, password="wrong"), valid_login)
    with server.client() as session:
        account = session.fetch_value("SELECT CURRENT_USER()")
    with server.admin() as admin:
        plugin = admin.fetch_value("SELECT plugin FROM mysql.user WHERE CONCAT(User, '@', Host) = %s", account)
    proof.expect(plugin != "pam", f"the password alone was accepted, by {plugin}")
    if "connect-user" in options:
        proof.expect(False, f"the connect workload would log in as {options['connect-user']}")


def prove_pam(proof: Proof, server: Server, namespace: PamNamespace) -> None:
    valid_login = LoginAttempt(server.client, PROOF_USER, namespace.ensure_password())
    expect_accepted(proof, "the Unix password", valid_login)
    expect_refused(proof, "a wrong password", replace(valid_login, password="wrong"), valid_login)
    expect_refused(proof, "an empty password", replace(valid_login, password=""), valid_login)
    expect_refused(proof, "a user with no Unix account", replace(valid_login, user=UNENROLLED_USER), valid_login)


def prove_totp(proof: Proof, server: Server, namespace: PamNamespace, password: str | None) -> None:
    def reenrol_user() -> tuple[LoginAttempt, str]:
        """Enrol PROOF_USER as a real user is, with no used codes or counted attempts. Return a login and the secret."""
        enrolment = Enrolment.generate_random()
        namespace.store.revoke_user(PROOF_USER)
        namespace.store.enrol_user(PROOF_USER, enrolment)
        return LoginAttempt(server.client, PROOF_USER, password, compute_totp(enrolment.secret)), enrolment.secret

    valid_login, secret = reenrol_user()
    expect_accepted(proof, "the right password and code" if password else "the right code", valid_login)
    expect_refused(proof, "a replayed code", valid_login, advance_code(valid_login, secret))
    valid_login, secret = reenrol_user()
    expect_refused(proof, "a wrong code", replace(valid_login, code=choose_wrong_code(secret)), valid_login)
    valid_login, _unused = reenrol_user()
    expect_refused(proof, "a missing code", replace(valid_login, code=""), valid_login)
    if password:
        # In one field the code is checked first, and so is consumed.
        valid_login, secret = reenrol_user()
        expect_refused(
            proof, "a wrong password", replace(valid_login, password="wrong"), advance_code(valid_login, secret)
        )
    valid_login, _unused = reenrol_user()
    expect_refused(proof, "an unenrolled user", replace(valid_login, user=UNENROLLED_USER), valid_login)

    valid_login, secret = reenrol_user()
    start_time = time.monotonic()
    for _index in range(MAX_ATTEMPTS):
        replace(valid_login, code=choose_wrong_code(secret)).is_accepted()
    attempt, is_accepted = f"the right code after {MAX_ATTEMPTS} wrong ones", valid_login.is_accepted()
    if time.monotonic() - start_time >= TOTP_STEP_SECONDS - 1:
        proof.cannot_tell("logins are too slow to reach the rate limit")
    else:
        record_refusal(proof, attempt, is_accepted, reenrol_user()[0])


def prove_measured_account(proof: Proof, server: Server, level: str) -> None:
    """Verify that the connect workload's account is subject to the checks whose cost is measured."""
    options = server.read_client_options()
    secret = options["connect-totp-secret"] if level == "totp" else None
    valid_login = LoginAttempt(
        server.client, options["connect-user"], options["connect-password"] or None, secret and compute_totp(secret)
    )
    invalid_login = (
        replace(valid_login, code=choose_wrong_code(secret)) if secret else replace(valid_login, password="wrong")
    )
    expect_refused(
        proof,
        f"the connect workload's account with a wrong {'code' if secret else 'password'}",
        invalid_login,
        valid_login,
    )


def report_cost_notes(proof: Proof, namespace: PamNamespace, level: str, library: str | None) -> None:
    """Add report notes on what the measured cost of a login includes and omits."""
    if level == "totp":
        proof.tell_reader(
            "Under auth: totp, connect logs in as a lab-only account that may reuse a code and has no rate limit. "
            "A real user's login also rewrites and syncs their secret's file, which is not in the figure."
        )
    if hashed := namespace.read_password_hashes().get(CONNECT_USER):
        method = hashed.split("$")[1]
        proof.tell_reader(
            f"A PAM login's cost includes hashing the Unix password with {_HASH_NAMES.get(method, f'${method}$')}, "
            "which is slow by design."
        )
    if library == "auth_pam.so":
        proof.tell_reader("PAM runs in a helper process for each login, and server CPU leaves that process out.")
    else:
        proof.tell_reader(
            "This user cannot run auth_pam's helper, so auth_pam_v1 was measured. "
            "auth_pam also starts a process for each login."
        )


if __name__ == "__main__":
    run_proof("auth", ARGUMENT_SPEC, probe_server)
