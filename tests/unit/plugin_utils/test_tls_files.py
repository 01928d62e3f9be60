"""Conversion of certificates and keys from the formats that CAs and tools produce."""

import subprocess

import pytest
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    NoEncryption,
    PrivateFormat,
    pkcs7,
    pkcs12,
)

from ansible_collections.labkit.lab.plugins.module_utils.errors import TargetError
from ansible_collections.labkit.lab.plugins.plugin_utils.tls_files import convert_tls_files
from tests.support.certificates import PEM, issue_certificate, serialize_key

ROOT = issue_certificate("root", is_authority=True)
INTERMEDIATE = issue_certificate("intermediate", ROOT, is_authority=True)
LEAF, KEY = issue_certificate("db.example.org", INTERMEDIATE)
CHAIN = LEAF.public_bytes(PEM) + INTERMEDIATE[0].public_bytes(PEM)
PEM_FILES = {"ca": ROOT[0].public_bytes(PEM), "cert": CHAIN, "key": serialize_key(KEY)}
PKCS12_BUNDLE = pkcs12.serialize_key_and_certificates("Bücher".encode(), KEY, LEAF, [INTERMEDIATE[0]], NoEncryption())
TRADITIONAL = PrivateFormat.TraditionalOpenSSL


def run_openssl(arguments, content):
    return subprocess.run(["openssl", *arguments.split()], input=content, capture_output=True, check=True).stdout


def convert_files(**files):
    return convert_tls_files(*{**PEM_FILES, **files}.values())


FILES_BY_FORMAT = {
    "bag attributes in Latin-1": lambda: {"cert": run_openssl("pkcs12 -passin pass: -nokeys", PKCS12_BUNDLE)},
    "key and chain in one file": lambda: dict.fromkeys(("cert", "key"), PEM_FILES["key"] + CHAIN),
    "chain in reverse": lambda: {"cert": INTERMEDIATE[0].public_bytes(PEM) + LEAF.public_bytes(PEM)},
    "joined without newlines": lambda: {"cert": CHAIN.replace(b"-\n-", b"--")},
    "UTF-16 and CRLF": lambda: {
        name: text.decode().replace("\n", "\r\n").encode("utf-16") for name, text in PEM_FILES.items()
    },
    "DER": lambda: {"ca": ROOT[0].public_bytes(Encoding.DER), "key": serialize_key(KEY, Encoding.DER)},
    "PKCS 7": lambda: {"cert": pkcs7.serialize_certificates([INTERMEDIATE[0], LEAF], PEM)},
    "PKCS 12": lambda: dict.fromkeys(("cert", "key"), PKCS12_BUNDLE),
    "trusted certificate": lambda: {"ca": run_openssl("x509 -addtrust serverAuth", PEM_FILES["ca"])},
    "curve before the key": lambda: {
        "key": run_openssl("ecparam -name prime256v1", b"") + serialize_key(KEY, PEM, TRADITIONAL)
    },
}


@pytest.mark.parametrize("format_name", FILES_BY_FORMAT)
def test_convert_tls_files_returns_the_same_pem_for_each_format(format_name):
    assert convert_files(**FILES_BY_FORMAT[format_name]()) == {name: text.decode() for name, text in PEM_FILES.items()}


def build_dated_files(**dates):
    certificate, key = issue_certificate("dated", ROOT, **dates)
    return {"cert": certificate.public_bytes(PEM), "key": serialize_key(key)}


INVALID_FILES = [
    ({"key": serialize_key(KEY, passphrase=b"x")}, "has a passphrase"),
    ({"key": serialize_key(KEY, PEM, TRADITIONAL, b"x")}, "has a passphrase"),
    ({"cert": pkcs12.serialize_key_and_certificates(b"", KEY, LEAF, [], BestAvailableEncryption(b"x"))}, "password"),
    ({"key": serialize_key(ROOT[1])}, "not the key of any certificate"),
    ({"key": CHAIN}, "holds no private key"),
    ({"ca": PEM_FILES["key"]}, "tls_ca_file holds no certificate"),
    ({"cert": CHAIN[:-40]}, "truncated"),
    ({"cert": CHAIN[:100] + CHAIN[165:]}, "malformed"),
    (build_dated_files(age_days=40), "expired on"),
    (build_dated_files(age_days=-2), "not valid until"),
]


@pytest.mark.parametrize(("files", "message"), INVALID_FILES, ids=[message for _, message in INVALID_FILES])
def test_convert_tls_files_names_the_cause_when_a_file_is_invalid(files, message):
    with pytest.raises(TargetError, match=message):
        convert_files(**files)
