"""Decides where a server's certificate comes from, without changing anything."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import TargetError
from ...managed.control import Settings
from ...managed.existing_options import ExistingOptions
from ...server import Server
from ...system.certificates import (
    extract_pem_blocks,
    get_key_pair_error,
    is_trusted_for,
    list_pem_blocks,
    read_root_name,
    require_current_certificate,
)
from ...system.files import read_text_or_empty

# The role's CA on the host; the CA in tls_ca_dir; the user's files; or the certificate that the server already has.
HOST, GROUP, PROVIDED, KEPT = "host", "group", "provided", "kept"
FILE_OPTIONS = ("ssl_ca", "ssl_cert", "ssl_key")
ISSUED_CERTIFICATE = "server-cert.pem"  # also the name of the one that MySQL generates in its datadir
_REPLACE_REMEDY = (
    "to replace them, give tls_ca_file, tls_cert_file and tls_key_file, or set tls_replace_certificates: true"
)


@dataclass(frozen=True)
class CertificateSource:
    """The origin of a server's certificate. The PEM texts are empty for files that have yet to be issued."""

    kind: str
    trusted: str = ""  # the CAs that the server will trust
    chain: str = ""  # of PROVIDED and KEPT
    key: str = field(default="", repr=False)  # of PROVIDED
    options: Mapping[str, str] = field(default_factory=dict)  # of KEPT: the options that labkit must go on setting


def choose_certificate_source(
    server: Server, existing: ExistingOptions | None, settings: Settings
) -> CertificateSource:
    """Return the source that `settings` select. Raise TargetError if it would replace a certificate without permission.

    `existing` is None for a lab instance.
    """
    provided = _read_host_files(settings["host_files"]) if settings.get("host_files") else settings.get("provided")
    if provided:
        return CertificateSource(PROVIDED, provided["ca"], provided["cert"], provided["key"])
    group = settings.get("group")
    if existing and not settings["replace"] and (kept := _find_kept_certificate(server, existing, settings)):
        return kept
    if group:
        return CertificateSource(GROUP, group["trusted"])
    return CertificateSource(HOST, read_text_or_empty(server.tls_dir / "ca-cert.pem"))


def describe_files(server: Server, options: Mapping[str, str]) -> CertificateSource:
    """Return the source of the files that the server options `options` name."""
    ca, certificate = (_read_option_file(server, options.get(name)) for name in ("ssl_ca", "ssl_cert"))
    return CertificateSource(get_source_kind(server, options), ca, extract_pem_blocks(certificate, "CERTIFICATE"))


def get_source_kind(server: Server, options: Mapping[str, str]) -> str:
    certificate = server.datadir / options.get("ssl_cert", "")
    if certificate.parent != server.tls_dir:
        return KEPT
    return (
        HOST if certificate.name == ISSUED_CERTIFICATE else GROUP if certificate.name.startswith("group-") else PROVIDED
    )


def read_file_options(server: Server, existing: ExistingOptions) -> dict[str, str]:
    """Return the options that name the TLS files with which the server starts now. An unset one is empty."""
    options = {name: existing.live.get(name) or existing.get_value(name) for name in (*FILE_OPTIONS, "ssl_capath")}
    is_generated = server.traits.generates_tls_certificates and (server.datadir / ISSUED_CERTIFICATE).exists()
    if is_generated and not any(options.values()):
        options.update(ssl_ca="ca.pem", ssl_cert=ISSUED_CERTIFICATE, ssl_key="server-key.pem")
    return options


def keeps_trust(current: CertificateSource, new: CertificateSource) -> bool:
    """Return whether every CA of the `current` source is also one of the `new` source."""
    if new.kind == HOST == current.kind or (new.chain == current.chain != "" and new.trusted == current.trusted):
        return True
    return list_pem_blocks(current.trusted or current.chain) <= list_pem_blocks(new.trusted)


def keeps_issuer(current: CertificateSource, new: CertificateSource) -> bool:
    """Return whether a provided certificate has the root CA of the current one. `trusted` may be only for clients."""
    if not (current.chain and new.chain) or new.chain == current.chain:
        return True
    return is_trusted_for("sslserver", new.chain, current.trusted) or read_root_name(new.chain) == read_root_name(
        current.chain
    )


def _find_kept_certificate(server: Server, existing: ExistingOptions, settings: Settings) -> CertificateSource | None:
    """Return the server's current certificate, or None if it has none or the role may go on issuing it."""
    options = read_file_options(server, existing)
    current, group = describe_files(server, options), settings.get("group")
    if not any(options.values()) or current.kind == HOST:
        return None
    certificate = server.datadir / options["ssl_cert"]
    if current.kind == GROUP and group:
        if list_pem_blocks(current.trusted) & list_pem_blocks(group["known"]):
            return None
        raise TargetError(
            f"{certificate} comes from a CA that is not in tls_ca_dir; nothing was changed",
            remedy="name the directory that holds that CA, or set tls_replace_certificates: true",
        )
    if not options["ssl_cert"]:
        conflict = "it has no ssl_cert"
    elif problem := get_key_pair_error(certificate, server.datadir / (options["ssl_key"] or certificate)):
        conflict = f"its certificate and key cannot be loaded ({problem})"
    elif group:
        conflict = "tls_ca_dir applies only to a certificate that the role issues"
    elif settings["has_explicit_names"] or settings["key_type"] != "RSA":
        conflict = "tls_names and tls_key_type apply only to a certificate that the role issues"
    elif settings["level"] == "mutual" and not (options["ssl_ca"] or options["ssl_capath"]):
        conflict = "the level mutual needs a CA for clients, and it has no ssl_ca"
    else:
        kept_options = {name: options[name] for name in FILE_OPTIONS} if current.kind != KEPT else {}
        return CertificateSource(KEPT, current.trusted, current.chain, options=kept_options)
    raise TargetError(
        f"the server has TLS files of its own ({next(filter(None, options.values()))}), but {conflict}; "
        "nothing was changed",
        remedy=_REPLACE_REMEDY,
    )


def _read_option_file(server: Server, path: str | None) -> str:
    return read_text_or_empty(server.datadir / path) if path else ""


def _read_host_files(paths: Mapping[str, str]) -> dict[str, str]:
    """Return the PEM blocks of the files at `paths`, which has the keys ca, cert and key."""
    texts = {}
    for name, label in (("ca", "CERTIFICATE"), ("cert", "CERTIFICATE"), ("key", "PRIVATE KEY")):
        path = Path(paths[name] or "")
        if not path.is_absolute() or not path.is_file():
            raise TargetError(
                f"tls_{name}_file: the host has no file {paths[name]!r}",
                remedy="with tls_remote_src, give the full path of each of the three files",
            )
        texts[name] = extract_pem_blocks(read_text_or_empty(path), label)
        if not texts[name] or "ENCRYPTED" in texts[name]:
            raise TargetError(
                f"tls_{name}_file: {path} holds no unencrypted {label.lower()} in PEM format",
                remedy="convert it with openssl, or copy it to the controller, where other formats are read",
            )
    require_current_certificate(texts["cert"])
    return texts
