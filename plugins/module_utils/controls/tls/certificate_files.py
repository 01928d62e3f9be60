"""Writes a server's certificate, key and trusted CAs to labkit's directory."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TypedDict

from ...errors import TargetError
from ...managed.control import Settings
from ...managed.existing_options import ExistingOptions
from ...server import Server
from ...system.certificates import (
    CA_ROLE,
    CertificateSpec,
    format_subject_alt_name,
    require_loadable_key_pair,
    split_pem_blocks,
)
from ...system.files import read_text_or_empty, write_atomic
from .certificate_source import (
    GROUP,
    HOST,
    KEPT,
    PROVIDED,
    CertificateSource,
    choose_certificate_source,
    describe_files,
    keeps_trust,
)

AUTHORITY_DAYS = 3650
_REPLICATION_NAMES_FILE = "replication-names.json"


class SigningRequest(TypedDict):
    """What the controller needs to issue a host's certificate from the CA in tls_ca_dir."""

    csr: str
    names: list[str]  # as `format_subject_alt_name` returns them


class CertificateFiles:
    """Brings the TLS files of `server` to `settings`. In `check_mode` it only lists the changes."""

    def __init__(self, server: Server, settings: Settings, check_mode: bool) -> None:
        self._server, self._settings, self._check_mode = server, settings, check_mode
        self.changes: list[str] = []
        self.signing_request: SigningRequest | None = None

    def provide(self, replication_names: list[str], signed_certificate: str | None) -> dict[str, str]:
        """Write the files, and return the server options that name them.

        `replication_names` are the names under which replicas connect. `signed_certificate` answers the
        `signing_request` of an earlier call.
        """
        server = self._server
        existing = None if server.is_lab else ExistingOptions(server)
        source = choose_certificate_source(server, existing, self._settings)
        if source.kind == KEPT:
            return dict(source.options)
        suffix = _choose_suffix(server, existing.live, source) if existing else ""
        paths = {"ca": server.tls_dir / f"trusted{suffix}.pem"}
        trusted = "" if source.kind == HOST else source.trusted
        if source.kind == PROVIDED:
            require_loadable_key_pair(source.chain, source.key)
        # A lab's client needs a certificate even beside the user's. A managed server trusts only the user's CA.
        if source.kind == HOST or server.is_lab:
            authority, certificate = self._issue_from_host_authority(replication_names)
            trusted = read_text_or_empty(authority.path) + trusted
            paths.update(cert=certificate.path, key=certificate.key_path)
        if source.kind == PROVIDED:
            paths.update({name: server.tls_dir / f"given-{name}{suffix}.pem" for name in ("cert", "key")})
            self._write_file(paths["cert"], source.chain)
            self._write_file(paths["key"], source.key, 0o600, server.user)
        elif source.kind == GROUP:
            certificate = self._issue_from_group_authority(suffix, replication_names, signed_certificate)
            paths.update(cert=certificate.path, key=certificate.key_path)
        self._write_file(paths["ca"], trusted)
        return {f"ssl_{name}": str(paths[name]) for name in ("ca", "cert", "key")}

    def _issue_from_host_authority(self, replication_names: list[str]) -> tuple[CertificateSpec, CertificateSpec]:
        """Issue whichever of the host's CA, server and client certificates need it. Return the first two."""
        directory, key_type = self._server.tls_dir, self._settings["key_type"]
        authority = CertificateSpec(directory, CA_ROLE, "labkit CA", key_type, AUTHORITY_DAYS)
        certificate = self._build_server_spec("server", replication_names)
        client = CertificateSpec(directory, "client", "labkit client", key_type, certificate.days)
        for spec in (authority, certificate, client):
            if reason := spec.get_reissue_reason(self._settings["renew_days"], authority.path):
                self.changes.append(f"issue {spec.path}, which {reason}")
                if not self._check_mode:
                    spec.issue_certificate()
        return authority, certificate

    def _issue_from_group_authority(
        self, suffix: str, replication_names: list[str], signed_certificate: str | None
    ) -> CertificateSpec:
        """Install `signed_certificate`, or set `signing_request` if the current certificate must be reissued."""
        group = self._settings["group"]
        spec = self._build_server_spec(f"group-{self._settings['key_type'].lower()}{suffix}", replication_names)
        if not signed_certificate:
            with tempfile.NamedTemporaryFile("w") as signer_file:
                signer_file.write(group["signer"])
                signer_file.flush()
                reason = spec.get_reissue_reason(self._settings["renew_days"], Path(signer_file.name))
            if reason:
                self.changes.append(f"issue {spec.path}, which {reason}")
                if not self._check_mode:
                    self.signing_request = SigningRequest(csr=spec.build_signing_request(), names=list(spec.alt_names))
                return spec
        leaf = signed_certificate or split_pem_blocks(read_text_or_empty(spec.path))[0]
        self._write_file(spec.path, leaf + group["chain"])
        return spec

    def _build_server_spec(self, role: str, replication_names: list[str]) -> CertificateSpec:
        """Return the specification of the server's certificate.

        It keeps every name that a replica has used, because a later play may not include that replica.
        """
        settings, record_file = self._settings, self._server.tls_dir / _REPLICATION_NAMES_FILE
        validate_lifetime(settings)
        if not settings["names"]:
            raise TargetError("tls_names is empty")
        recorded_names = sorted({*read_replication_names(self._server), *replication_names})
        if recorded_names:
            self._write_file(record_file, json.dumps(recorded_names))
        names = list(dict.fromkeys(map(format_subject_alt_name, [*settings["names"], *recorded_names])))
        common_name = names[0].partition(":")[2]
        return CertificateSpec(
            self._server.tls_dir, role, common_name, settings["key_type"], settings["days"], names, self._server.user
        )

    def _write_file(self, path: Path, text: str, mode: int = 0o644, owner: str | None = None) -> None:
        if text != read_text_or_empty(path):
            self.changes.append(f"write {path}")
            if not self._check_mode:
                write_atomic(path, text, mode, owner, fsync=True)


def read_replication_names(server: Server) -> list[str]:
    """Return the names under which replicas have connected to `server`."""
    names: list[str] = json.loads(read_text_or_empty(server.tls_dir / _REPLICATION_NAMES_FILE) or "[]")
    return names


def validate_lifetime(settings: Settings) -> None:
    if not 0 <= settings["renew_days"] < settings["days"] <= AUTHORITY_DAYS:
        raise TargetError(
            f"tls_renew_days must be less than tls_days, and that at most {AUTHORITY_DAYS}, "
            f"got {settings['renew_days']} and {settings['days']}"
        )


def _choose_suffix(server: Server, live_options: Mapping[str, str], source: CertificateSource) -> str:
    """Return the suffix of the file names to write.

    A renewal overwrites the live files, and is loaded with no restart. A change that could lock a client out goes into
    a second set, which takes effect only with a restart, and which a rollback leaves unused.
    """
    live_file = Path(live_options.get("ssl_ca", ""))
    if live_file.parent != server.tls_dir:
        return ""
    live_suffix, live_source = live_file.stem.removeprefix("trusted"), describe_files(server, live_options)
    if source.kind == live_source.kind and keeps_trust(live_source, source):
        return live_suffix
    return "" if live_suffix else "-2"
