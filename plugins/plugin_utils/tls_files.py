"""Converts certificates and keys from PEM, DER, PKCS #7 or PKCS #12 to the PEM that a server reads. Controller only."""

from __future__ import annotations

import base64
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError

# ansible-core depends on cryptography, but ansible-test requires a plugin to be importable without it.
with suppress(ImportError):
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
    from cryptography.hazmat.primitives.serialization import pkcs7, pkcs12

_PEM_BLOCK = re.compile(rb"-----BEGIN ([A-Z0-9 #]+)-----(.*?)-----END \1-----", re.DOTALL)
_DER_SEQUENCE = b"\x30"
_EXPECTED_FORMATS = "expected PEM, DER, PKCS #7, or PKCS #12 without a password"


def convert_tls_files(ca_file: bytes, cert_file: bytes, key_file: bytes) -> dict[str, str]:
    """Return the contents `ca_file`, `cert_file` and `key_file` as PEM text, under the keys ca, cert and key.

    Only key contains a private key, and cert starts with the certificate of that key. Raise TargetError if a file
    cannot be parsed, if the key matches no certificate, or if that certificate is outside its validity period.
    """
    authorities, chain = _read_certificates("tls_ca_file", ca_file), _read_certificates("tls_cert_file", cert_file)
    key = _read_key(key_file)
    leaves = [certificate for certificate in chain if certificate.public_key() == key.public_key()]
    if not leaves:
        raise TargetError("tls_key_file is not the key of any certificate in tls_cert_file")
    leaf = max(leaves, key=lambda certificate: certificate.not_valid_after_utc)
    if datetime.now(timezone.utc) > leaf.not_valid_after_utc:
        raise TargetError(f"tls_cert_file expired on {leaf.not_valid_after_utc:%Y-%m-%d}")
    if datetime.now(timezone.utc) < leaf.not_valid_before_utc:
        raise TargetError(f"tls_cert_file is not valid until {leaf.not_valid_before_utc:%Y-%m-%d %H:%M} UTC")
    key_text = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()
    ordered_chain = _order_chain(leaf, [certificate for certificate in chain if certificate not in leaves])
    return {"ca": _join_pem(authorities), "cert": _join_pem(ordered_chain), "key": key_text}


def _order_chain(leaf: x509.Certificate, others: list[x509.Certificate]) -> list[x509.Certificate]:
    """Return `leaf`, then each certificate's issuer from among `others`, then the rest."""
    chain = [leaf]
    for certificate in chain:
        chain += [issuer for issuer in others if issuer.subject == certificate.issuer and issuer not in chain][:1]
    return list(dict.fromkeys([*chain, *others]))


def _join_pem(certificates: list[x509.Certificate]) -> str:
    return "".join(certificate.public_bytes(serialization.Encoding.PEM).decode() for certificate in certificates)


def _read_blocks(variable: str, content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the label and DER bytes of each PEM block in `content`, or else `content` with an empty label.

    `variable` is the role variable that error messages name.
    """
    # PEM is ASCII, so dropping NULs reads UTF-16 too. Text around the blocks may be in any encoding.
    text = content.replace(b"\0", b"")
    blocks = _PEM_BLOCK.findall(text)
    if len(blocks) != text.count(b"-----BEGIN "):
        raise TargetError(f"{variable} is truncated: a PEM block has no END line")
    for label, body in blocks:
        if b"ENCRYPTED" in label + body[:40]:
            yield b"ENCRYPTED " + label, b""
            continue
        try:
            yield label, base64.b64decode(body)
        except ValueError:
            raise TargetError(f"{variable} is malformed: a PEM block is not valid Base64") from None
    if not blocks:
        yield b"", content


def _read_certificates(variable: str, content: bytes) -> list[x509.Certificate]:
    certificates = []
    for label, der in _read_blocks(variable, content):
        if label in (b"", b"CERTIFICATE", b"X509 CERTIFICATE", b"TRUSTED CERTIFICATE", b"PKCS7"):
            parsed = _parse_certificates(_get_first_sequence(der) if label == b"TRUSTED CERTIFICATE" else der)
            if label and not parsed:
                raise TargetError(f"{variable} is malformed: a {label.decode()} block cannot be read")
            certificates += parsed
    if not certificates:
        raise TargetError(f"{variable} holds no certificate; {_EXPECTED_FORMATS}")
    return list(dict.fromkeys(certificates))


def _parse_certificates(der: bytes) -> list[x509.Certificate]:
    """Return the certificates in `der`, parsed as X.509, PKCS #7 or PKCS #12, or [] if it is none of those."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about BER, and the serial number 0 of some public roots
        with suppress(ValueError, x509.InvalidVersion):
            return [x509.load_der_x509_certificate(der)]
        with suppress(ValueError, UnsupportedAlgorithm):
            return pkcs7.load_der_pkcs7_certificates(der)
        with suppress(ValueError):
            _unused, leaf, others = pkcs12.load_key_and_certificates(der, None)
            return [leaf, *others] if leaf else others
    return []


def _get_first_sequence(der: bytes) -> bytes:
    """Return the certificate at the start of `der`, without OpenSSL's trust settings. Its length field has 2 bytes."""
    return der[: 4 + int.from_bytes(der[2:4], "big")] if der.startswith(_DER_SEQUENCE) else der


def _read_key(content: bytes) -> PrivateKeyTypes:
    for label, der in _read_blocks("tls_key_file", content):
        if label.startswith(b"ENCRYPTED"):
            raise TargetError(
                "tls_key_file has a passphrase",
                remedy="remove it with `openssl pkey`, and encrypt the file with Ansible Vault",
            )
        if not label or label.endswith(b"PRIVATE KEY"):
            with suppress(ValueError, TypeError, UnsupportedAlgorithm):
                return serialization.load_der_private_key(der, None)
            with suppress(ValueError):
                if key := pkcs12.load_key_and_certificates(der, None)[0]:
                    return key
    raise TargetError("tls_key_file holds no private key; expected PEM, DER or PKCS #12, without a passphrase")
