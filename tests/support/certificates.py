"""Certificates for tests, made by `cryptography` and not by the code under test."""

import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def issue_certificate(name, issuer=None, *, is_authority=False, age_days=1, life_days=30):
    """Return a certificate and its key. `issuer` is such a pair; without one the certificate is self-signed."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    issuer_name, issuer_key = (issuer[0].subject, issuer[1]) if issuer else (subject, key)
    start = datetime.now(UTC) - timedelta(days=age_days)
    builder = x509.CertificateBuilder(
        issuer_name, subject, key.public_key(), x509.random_serial_number(), start, start + timedelta(days=life_days)
    )
    builder = builder.add_extension(x509.BasicConstraints(is_authority, None), critical=True)
    if name[0].isdigit():
        addresses = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(name))])
        builder = builder.add_extension(addresses, critical=False)
    return builder.sign(issuer_key, hashes.SHA256()), key


def serialize_key(key, encoding=PEM, key_format=serialization.PrivateFormat.PKCS8, passphrase=None):
    encryption = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    return key.private_bytes(encoding, key_format, encryption)
