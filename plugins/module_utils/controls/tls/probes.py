"""The logins that show a TLS level. The lab's proof and a managed server's verification share them."""

from __future__ import annotations

import shutil
import ssl
from pathlib import Path

from ...database.schemas import PROBE_PREFIX
from ...proofs import Proof
from ...sql import SessionFactory, SqlError, build_tls_context
from ...system.certificates import ensure_self_signed_certificate

KeyPair = tuple[str, str]  # the paths of a certificate and of its key


def expect_plaintext_login(proof: Proof, connect: SessionFactory, *, is_accepted: bool) -> None:
    """Record whether a plaintext login has the outcome `is_accepted`."""
    if not is_accepted:
        expect_refusal(proof, connect, "a plaintext login", None)
        return
    connect().close()  # without TLS, MySQL's first login to an account needs an RSA exchange
    try:
        connect(tls=None).close()
    except SqlError as error:
        proof.expect(False, f"a plaintext login was refused ({error.code})")
    else:
        proof.expect(True, "a plaintext login was accepted")


def expect_excluded_version_refused(
    proof: Proof, connect: SessionFactory, version: str, cipher: str | None, key_pair: KeyPair | None = None
) -> None:
    """Record whether the version of TLS that `version` or `cipher` rules out is refused, if they rule one out."""
    if version == "any" and not cipher:
        return
    excluded_version = "TLSv1.2" if version == "TLSv1.3" or (cipher or "").startswith("TLS_") else "TLSv1.3"
    context = build_tls_context(*key_pair or ())
    context.minimum_version = context.maximum_version = ssl.TLSVersion[excluded_version.replace(".", "_")]
    expect_refusal(proof, connect, f"a login with {excluded_version}", context)


def expect_certificate_required(
    proof: Proof, connect: SessionFactory, directory: Path, valid_connect: SessionFactory | None = None
) -> None:
    """Record whether logins with no certificate and with a self-signed one are refused.

    The self-signed certificate is created under `directory`, and removed.
    """
    expect_refusal(proof, connect, "a login with no certificate", build_tls_context(), valid_connect)
    try:
        context = build_tls_context(*map(str, ensure_self_signed_certificate(directory / PROBE_PREFIX)))
    finally:
        shutil.rmtree(directory / PROBE_PREFIX, ignore_errors=True)
    expect_refusal(proof, connect, "a login with a foreign certificate", context, valid_connect)


def expect_refusal(
    proof: Proof,
    connect: SessionFactory,
    attempt: str,
    tls: ssl.SSLContext | None,
    valid_connect: SessionFactory | None = None,
) -> None:
    """Record whether a login with the context `tls`, or in plaintext if that is None, is refused.

    The refusal is evidence only if a valid login then succeeds: that of `valid_connect`, or else of `connect`.
    """
    try:
        connect(tls=tls).close()
    except SqlError as error:
        (valid_connect or connect)().close()
        proof.expect(True, f"{attempt} was refused ({error.code})")
    else:
        proof.expect(False, f"{attempt} was accepted")
