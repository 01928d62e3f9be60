"""Issuing certificates from a server's private CA, and validating a certificate that the user supplies."""

from __future__ import annotations

import ipaddress
import re
import secrets
import ssl
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import TargetError
from .files import path_exists, write_atomic
from .processes import run_command

CA_ROLE = "ca"
_SECONDS_PER_DAY = 86400
# By key type: the arguments of `openssl genpkey`, and the algorithm that `openssl x509 -text` then prints.
_KEY_TYPES = {
    "RSA": (["-algorithm", "RSA", "-pkeyopt", "rsa_keygen_bits:2048"], "rsaEncryption"),
    "ECDSA": (["-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256"], "id-ecPublicKey"),
}
_ALT_NAME = re.compile(r"(?:DNS|IP Address):([^\s,]+)")  # in the output of `openssl x509 -text`
_PEM_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----.*?-----END \1-----", re.DOTALL)
_LEAF_EXTENSIONS = "basicConstraints = critical, CA:FALSE\nkeyUsage = digitalSignature, keyEncipherment\n"
_EXTENSIONS = {
    CA_ROLE: "basicConstraints = critical, CA:TRUE\nkeyUsage = critical, keyCertSign, cRLSign\n",
    "server": f"{_LEAF_EXTENSIONS}extendedKeyUsage = serverAuth\nauthorityKeyIdentifier = keyid\n",
    "client": f"{_LEAF_EXTENSIONS}extendedKeyUsage = clientAuth\nauthorityKeyIdentifier = keyid\n",
}


@dataclass(frozen=True)
class CertificateSpec:
    """The specification of one certificate and its key in `directory`. The files need not exist yet."""

    directory: Path
    role: str  # the prefix of its file names. Only ca, server and client can be issued on the host.
    common_name: str
    key_type: str
    days: int
    alt_names: Sequence[str] = ()  # subject alternative names, as `format_subject_alt_name` returns them
    owner: str | None = None  # the user who owns the key

    @property
    def path(self) -> Path:
        return self.directory / f"{self.role}-cert.pem"

    @property
    def key_path(self) -> Path:
        return self.directory / f"{self.role}-key.pem"

    def get_reissue_reason(self, margin_days: int, ca_path: Path) -> str | None:
        """Return the reason to reissue the certificate, or None if the CA at `ca_path` accepts it for `margin_days`."""
        if not (path_exists(self.path) and path_exists(self.key_path)):
            return "is missing"
        if not self._has_usable_key():
            return "needs another key"
        if self.alt_names and set(self.alt_names) != self._read_alt_names():
            return "has other names"
        check_time = int(time.time()) + margin_days * _SECONDS_PER_DAY
        try:
            run_command(["openssl", "verify", "-attime", str(check_time), "-CAfile", ca_path, self.path])
        except TargetError as error:
            return f"expires within {margin_days} days" if "expired" in str(error) else "is not signed by the CA"
        return None

    def issue_certificate(self) -> None:
        """Write the certificate, and a new key unless this is a renewal.

        A renewal keeps the key, so that only one file changes and clients keep trusting a renewed CA.
        """
        is_renewal = path_exists(self.key_path) and path_exists(self.path) and self._has_usable_key()
        if not is_renewal and not (self.role == CA_ROLE and path_exists(self.key_path)):
            self._generate_key()
        signer: list[str | Path] = ["-signkey", self.key_path]
        if self.role != CA_ROLE:
            signer = ["-CA", self.directory / "ca-cert.pem", "-CAkey", self.directory / "ca-key.pem"]
        with tempfile.TemporaryDirectory() as temporary_directory:
            config, request = Path(temporary_directory, "settings"), Path(temporary_directory, "request")
            names = f"subjectAltName = {', '.join(self.alt_names)}\n" if self.alt_names else ""
            config.write_text(
                f"[req]\nprompt = no\ndistinguished_name = name\n[name]\nCN = {self.common_name[:64]}\n"
                f"[extensions]\nsubjectKeyIdentifier = hash\n{_EXTENSIONS[self.role]}{names}"
            )
            run_command(["openssl", "req", "-new", "-config", config, "-key", self.key_path, "-out", request])
            options = ["-days", str(self.days), "-set_serial", str(secrets.randbits(127)), "-extensions", "extensions"]
            pem = run_command(["openssl", "x509", "-req", "-in", request, "-extfile", config, *options, *signer])
        write_atomic(self.path, pem, 0o644, fsync=True)

    def build_signing_request(self) -> str:
        """Return a certificate signing request in PEM format, generating the key if it is missing."""
        if not path_exists(self.key_path):
            self._generate_key()
        return run_command(["openssl", "req", "-new", "-subj", "/CN=labkit", "-key", self.key_path])

    def _generate_key(self) -> None:
        key = run_command(["openssl", "genpkey", *_KEY_TYPES[self.key_type][0]])
        write_atomic(self.key_path, key, owner=self.owner, fsync=True)

    def _has_usable_key(self) -> bool:
        if get_key_pair_error(self.path, self.key_path):
            return False
        # Clients trust the CA's key, so it is kept when `key_type` changes.
        return self.role == CA_ROLE or f"Public Key Algorithm: {_KEY_TYPES[self.key_type][1]}" in self._dump_text()

    def _read_alt_names(self) -> set[str]:
        return set(map(format_subject_alt_name, _ALT_NAME.findall(self._dump_text())))

    def _dump_text(self) -> str:
        return run_command(["openssl", "x509", "-noout", "-text", "-in", self.path])


def ensure_self_signed_certificate(directory: Path) -> tuple[Path, Path]:
    """Return the paths of the self-signed certificate and its key in `directory`, creating both if missing."""
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    if not path_exists(certificate):
        directory.mkdir(mode=0o700, exist_ok=True)
        command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=labkit"
        write_atomic(certificate, run_command([*command.split(), "-keyout", key]))
    return certificate, key


def format_subject_alt_name(name: str) -> str:
    """Return the host name or IP address `name` as a subjectAltName entry: "DNS:..." or "IP:..."."""
    try:
        return f"IP:{ipaddress.ip_address(name)}"
    except ValueError:
        if not re.fullmatch(r"(\*\.)?[A-Za-z0-9_.-]+", name):
            raise TargetError(f"{name!r} is neither a host name nor an address") from None
        return f"DNS:{name.lower()}"


def require_loadable_key_pair(certificate: str, key: str) -> None:
    """Raise TargetError if this host's OpenSSL rejects the PEM texts `certificate` and `key`.

    The server would fail on them at its next start.
    """
    with tempfile.TemporaryDirectory() as temporary_directory:
        paths = [Path(temporary_directory, name) for name in ("certificate", "key")]
        for path, text in zip(paths, (certificate, key)):
            path.write_text(text, encoding="utf-8")
        if error := get_key_pair_error(*paths):
            raise TargetError(f"this host's OpenSSL refuses tls_cert_file and tls_key_file ({error})")


def get_key_pair_error(certificate: Path, key: Path) -> str | None:
    """Return why a server could not load `certificate` with `key`, or None."""
    try:
        _load_key_pair(certificate, key)
    except OSError as error:
        return str(getattr(error, "reason", None) or error.strerror or "unreadable")
    return None


def require_current_certificate(chain: str) -> None:
    """Raise TargetError if the first certificate of the PEM text `chain` is outside its validity period."""
    dates = run_command(["openssl", "x509", "-noout", "-dates"], stdin_text=chain)
    start, end = (line.partition("=")[2] for line in dates.splitlines())
    if not ssl.cert_time_to_seconds(start) <= time.time() <= ssl.cert_time_to_seconds(end):
        raise TargetError(f"tls_cert_file is valid only from {start} to {end}")


def read_certificate_names(chain: str) -> list[str]:
    """Return the alternative names of the first certificate of the PEM text `chain`, or else its common name."""
    text = run_command(["openssl", "x509", "-noout", "-text"], stdin_text=chain)
    return _ALT_NAME.findall(text) or re.findall(r"Subject:.*\bCN ?= ?([^,\n]+)", text)


def read_root_name(chain: str) -> str:
    """Return the issuer of the last certificate of the PEM text `chain`."""
    return run_command(["openssl", "x509", "-noout", "-issuer"], stdin_text=split_pem_blocks(chain)[-1])


def normalize_name(name: str) -> str:
    """Return the host name or IP address `name` in the one spelling by which it can be compared.

    >>> normalize_name("DB1"), normalize_name("2001:DB8:0:0:0:0:0:1")
    ('db1', '2001:db8::1')
    """
    try:
        return str(ipaddress.ip_address(name))
    except ValueError:
        return name.lower()


def is_trusted_for(purpose: str, chain: str, trusted: str) -> bool:
    """Return whether the CAs in `trusted` accept `chain` for OpenSSL's `purpose`. Both are PEM text."""
    if not (chain and trusted):
        return False
    with tempfile.TemporaryDirectory() as temporary_directory:
        chain_path, trusted_path = Path(temporary_directory, "chain"), Path(temporary_directory, "trusted")
        chain_path.write_text(chain, encoding="utf-8")
        trusted_path.write_text(trusted, encoding="utf-8")
        options: list[str | Path] = ["-no-CApath", "-CAfile", trusted_path, "-untrusted", chain_path]
        try:
            run_command(["openssl", "verify", "-purpose", purpose, *options, chain_path])
        except TargetError:
            return False
    return True


def split_pem_blocks(text: str, label_suffix: str = "") -> list[str]:
    """Return the PEM blocks of `text` whose label ends with `label_suffix`, each with a final newline."""
    return [f"{match[0]}\n" for match in _PEM_BLOCK.finditer(text) if match[1].endswith(label_suffix)]


def extract_pem_blocks(text: str, label_suffix: str) -> str:
    """Return `text` with only those of its PEM blocks whose label ends with `label_suffix`."""
    return "".join(split_pem_blocks(text, label_suffix))


def list_pem_blocks(text: str) -> set[str]:
    """Return the base64 body of each PEM block in `text`, without white space."""
    return {"".join(body.split()) for body in re.findall(r"-----BEGIN [^-]+-----([^-]+)-----END", text)}


def _load_key_pair(certificate: Path, key: Path) -> None:
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password=lambda: b"")
