"""The control `tls` on a managed server."""

from __future__ import annotations

import ssl
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import TypedDict

from ...database.option_strength import read_server_options
from ...managed.control import Change, ManagedControl, Settings
from ...managed.existing_options import ExistingOptions
from ...managed.probe_account import ProbeAccount, create_probe_account
from ...option_files import is_on
from ...preflight.context import Preflight
from ...proofs import Proof
from ...server import Server
from ...sql import Session, SqlError, build_tls_context
from ...system.certificates import is_trusted_for, normalize_name, read_certificate_names
from ...system.files import read_text_or_empty
from . import certificate_accounts, probes
from .certificate_files import read_replication_names
from .certificate_source import (
    GROUP,
    HOST,
    KEPT,
    CertificateSource,
    choose_certificate_source,
    describe_files,
    get_source_kind,
    keeps_issuer,
    keeps_trust,
    read_file_options,
)
from .preflight import add_tls_clients, check_tls_level

_VERIFY_PARTIAL_CHAIN = 0x80000  # ssl.VERIFY_X509_PARTIAL_CHAIN, which Python 3.9 lacks


class TlsIdentity(TypedDict):
    """What decides whether a replica and its source can verify each other once the control is applied."""

    level: str
    group: str  # identifies tls_ca_dir, if the certificate comes from there
    trusted: str  # PEM; it may lack a CA that has yet to be created
    names: list[str] | None  # those that a client can verify; None if the role issues whichever are needed
    is_valid_client: bool  # `trusted` accepts the server's certificate as that of a client
    changes_authority: bool


class TlsControl(ManagedControl):
    name = "tls"
    option_files = ("50-tls.cnf",)

    @staticmethod
    def list_files(server: Server) -> list[Path]:
        files = [path for path in server.tls_dir.rglob("[!.]*") if path.is_file()]
        return [*files, certificate_accounts.get_record_path(server)]

    def build_stored_settings(self) -> Settings:
        return {key: self.settings[key] for key in ("level", "version", "cipher", "allow_lockout")}

    def check_options(self, preflight: Preflight) -> None:
        check_tls_level(preflight, {**self.settings, "level": "required"} if self._is_stored_mutual else self.settings)
        if self._changes_authority:
            change = "would get another CA" if self.is_on else "would lose the certificate that labkit gave it"
            add_tls_clients(preflight, change)
        elif self.is_on and self._is_requested and (names := self._list_dropped_names()):
            add_tls_clients(preflight, f"would no longer have a certificate for {', '.join(names)}")

    def check_accounts(self, preflight: Preflight) -> None:
        if self.settings["level"] == "mutual":
            certificate_accounts.reject_cipher_only_accounts(self.server, preflight.session)

    def build_identity(self) -> TlsIdentity:
        source = self._source
        is_issued = self._is_requested and source.kind in (HOST, GROUP)
        is_server = is_issued or is_trusted_for("sslserver", source.chain, source.trusted)
        group = self.settings.get("group") if source.kind == GROUP else None
        return TlsIdentity(
            level=self.settings["level"],
            group=group["directory"] if group else "",
            trusted=source.trusted,
            names=None if is_issued else read_certificate_names(source.chain) if is_server else [],
            is_valid_client=bool(group) or is_trusted_for("sslclient", source.chain, source.trusted),
            changes_authority=self._changes_authority,
        )

    def read_staged_file_options(self) -> dict[str, str]:
        """Return the absolute paths of the TLS files that the server will use with its staged options."""
        staged = read_server_options([self.server.option_dir / self.option_files[0]])
        options = staged if "ssl_cert" in staged else read_file_options(self.server, self._existing)
        paths = {name: options.get(name) for name in ("ssl_ca", "ssl_cert", "ssl_key")}
        return {name: str(self.server.datadir / path) if path else "" for name, path in paths.items()}

    def list_changes(self, admin: Session, pending_controls: frozenset[str] | None) -> list[Change]:
        if pending_controls is not None:
            return []
        is_mutual = self.settings["level"] == "mutual"
        update = certificate_accounts.require_certificates if is_mutual else certificate_accounts.restore_requirements
        requirements = update(self.server, admin, check_mode=True)
        if not requirements and is_mutual == certificate_accounts.is_mutual(self.server):
            return []
        description = "; ".join(f"{user}@{host}: REQUIRE {value}" for (user, host), value in requirements.items())
        users = tuple(user for user, _host in requirements)
        apply = partial(update, self.server, admin, check_mode=False)
        return [
            Change(description or f"{'start' if is_mutual else 'stop'} requiring client certificates", apply, users)
        ]

    def verify_options(self, proof: Proof, admin: Session) -> None:
        if not self.server.port:
            proof.add_evidence("the server listens on no TCP port")
            return
        level = self.settings["level"]
        with create_probe_account(self.server, admin, over_tcp=True) as account:
            version, cipher = self.settings["version"], self.settings["cipher"]
            self._expect_verified_handshake(proof, account, self.read_staged_file_options(), version, cipher)
            is_required_by_owner = is_on(self._existing.configured.get("require_secure_transport", "OFF"))
            if level != "offered" or not is_required_by_owner:
                probes.expect_plaintext_login(proof, account.connect, is_accepted=level == "offered")
            probes.expect_excluded_version_refused(proof, account.connect, version, cipher)

    def verify_live_files(self, proof: Proof, admin: Session) -> None:
        if self.server.port and "ssl_cert" in self._existing.live:
            with create_probe_account(self.server, admin, over_tcp=True) as account:
                self._expect_verified_handshake(proof, account, self._existing.live, "any", None)

    def verify_accounts(self, proof: Proof, admin: Session) -> None:
        if self.settings["level"] != "mutual" or not self.server.port:
            return
        weaker = certificate_accounts.require_certificates(self.server, admin, check_mode=True)
        proof.expect(not weaker, f"{len(weaker) or 'no'} network accounts require no certificate")
        key_pair = self._find_client_key_pair()
        with create_probe_account(self.server, admin, over_tcp=True) as account:

            def connect_validly() -> Session:
                if key_pair:
                    return account.connect(tls=build_tls_context(*key_pair))
                # The host has no client certificate, so the account's password is shown to be valid without one.
                admin.run(f"ALTER USER {account.quoted_name} REQUIRE SSL")
                session = account.connect()
                admin.run(f"ALTER USER {account.quoted_name} REQUIRE X509")
                return session

            admin.run(f"ALTER USER {account.quoted_name} REQUIRE X509")
            probes.expect_certificate_required(proof, account.connect, self.server.home, connect_validly)
        if key_pair:
            proof.add_evidence("a login with a certificate of the server's CA was accepted")

    def _expect_verified_handshake(
        self, proof: Proof, account: ProbeAccount, options: Mapping[str, str], version: str, cipher: str | None
    ) -> None:
        """Record whether a client can verify the certificate in `options`: by the role's CA, or else by itself."""
        is_issued = get_source_kind(self.server, options) in (HOST, GROUP)
        anchor = options["ssl_ca" if is_issued else "ssl_cert"]
        context = build_tls_context()
        context.verify_mode = ssl.CERT_REQUIRED
        context.verify_flags |= _VERIFY_PARTIAL_CHAIN
        context.load_verify_locations(anchor)
        try:
            with account.connect(tls=context) as session:
                status: dict[str, str] = dict(
                    session.run("SHOW SESSION STATUS WHERE Variable_name IN ('Ssl_version', 'Ssl_cipher')")
                )
        except SqlError as error:
            proof.expect(False, f"a login that verifies the server against {anchor} failed ({error})")
            return
        ciphers = (cipher or status["Ssl_cipher"]).split(":")
        is_expected = version in ("any", status["Ssl_version"]) and status["Ssl_cipher"] in ciphers
        transport = f"{status['Ssl_version']} {status['Ssl_cipher']}" if status["Ssl_cipher"] else "plaintext"
        proof.expect(bool(status["Ssl_cipher"]) and is_expected, f"a login verified against {anchor} used {transport}")

    def _find_client_key_pair(self) -> probes.KeyPair | None:
        """Return a certificate on this host that the server accepts from a client, with its key."""
        options, directory = self.read_staged_file_options(), self.server.tls_dir
        candidates = [
            (options["ssl_cert"], options["ssl_key"] or options["ssl_cert"]),
            *(
                (str(parent / "client-cert.pem"), str(parent / "client-key.pem"))
                for parent in (directory, self.server.datadir)
            ),
        ]
        trusted = describe_files(self.server, options).trusted
        return next(
            (pair for pair in candidates if is_trusted_for("sslclient", read_text_or_empty(Path(pair[0])), trusted)),
            None,
        )

    @property
    def _is_requested(self) -> bool:
        """Whether `settings` come from this play. Those that an earlier one stored describe no certificate."""
        return "key_type" in self.settings

    @property
    def _is_stored_mutual(self) -> bool:
        """Whether the level is mutual, but this play applies only its options, which are those of `required`."""
        return not self._is_requested and self.settings["level"] == "mutual"

    @cached_property
    def _existing(self) -> ExistingOptions:
        return ExistingOptions(self.server)

    @cached_property
    def _source(self) -> CertificateSource:
        if not self.is_on:
            return CertificateSource(KEPT)
        if self._is_requested:
            return choose_certificate_source(self.server, self._existing, self.settings)
        return describe_files(self.server, self.read_staged_file_options())

    @cached_property
    def _changes_authority(self) -> bool:
        """Whether a client that verifies the server today, or has a certificate, could fail afterwards."""
        if not self.is_on:
            return "ssl_cert" in self._existing.live
        return not (
            keeps_trust(self._current_source, self._source) and keeps_issuer(self._current_source, self._source)
        )

    @cached_property
    def _current_source(self) -> CertificateSource:
        return describe_files(self.server, read_file_options(self.server, self._existing))

    def _list_dropped_names(self) -> list[str]:
        """Return the names in the current certificate that the new one would lack."""
        current, source = self._current_source, self._source
        if not current.chain or source.chain == current.chain:
            return []
        issued_names = [*self.settings["names"], *read_replication_names(self.server)]
        kept_names = set(map(normalize_name, read_certificate_names(source.chain) if source.chain else issued_names))
        return [name for name in read_certificate_names(current.chain) if normalize_name(name) not in kept_names]
