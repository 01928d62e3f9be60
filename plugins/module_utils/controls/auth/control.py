"""The control `auth` on a managed server."""

from __future__ import annotations

import re
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...errors import TargetError
from ...managed.control import Change, ManagedControl, Settings
from ...managed.probe_account import PROBE_USER
from ...option_files import list_option_lines
from ...pam_client import compute_totp
from ...preflight.context import Preflight
from ...proofs import Proof
from ...server import Server
from ...sql import Session
from ...system.files import read_text_or_empty
from . import plan
from .accounts import (
    PAM_SERVICE,
    PamAccount,
    PamUser,
    enable_pam_login,
    get_pam_plugin_library,
    parse_users,
    uses_pam_service,
)
from .preflight import check_auth_level
from .probe_user import create_probe_user
from .probes import LoginAttempt, choose_wrong_code, expect_accepted, record_refusal
from .totp_store import STATE_DIRECTORY, Enrolment, TotpStore, create_state_directory

SERVICE_FILE = Path("/etc/pam.d", PAM_SERVICE)
# pam_unix delays a refusal by about 2 s. A login is taken as refused after this multiple of a valid one's duration.
_REFUSAL_TIMEOUT_RATIO = 3
_MIN_REFUSAL_TIMEOUT_SECONDS = 0.25


class AuthControl(ManagedControl):
    name = "auth"
    option_files = ("50-auth.cnf",)

    @property
    def is_on(self) -> bool:
        return bool(self.settings["level"] != "password")

    @staticmethod
    def list_files(server: Server) -> list[Path]:
        return [SERVICE_FILE]

    def build_stored_settings(self) -> Settings:
        return {**self.settings, "users": []}

    def check_accounts(self, preflight: Preflight) -> None:
        if self.settings["unsupported_reason"]:
            if self.is_on:
                raise TargetError(self.settings["unsupported_reason"])
            return
        users = parse_users(self.settings["users"])
        check_auth_level(preflight, self.settings)
        if self.is_on:
            self._check_service_change(preflight, users)
            self._check_unix_passwords(preflight, users)

    def list_changes(self, admin: Session, pending_controls: frozenset[str] | None) -> list[Change]:
        changes = [] if self.settings["unsupported_reason"] else self._plan_changes(admin)
        # Until the restart, an account that was moved would lack the plugin, its prompts, or TLS.
        must_wait = (
            self.is_on
            and pending_controls is not None
            and (pending_controls & {"auth", "tls"} or not get_pam_plugin_library(admin))
        )
        return [change for change in changes if change.is_urgent or not must_wait]

    def verify_options(self, proof: Proof, admin: Session) -> None:
        """Log in through the server's PAM service as a temporary user, before any real account depends on it."""
        if not get_pam_plugin_library(admin):
            proof.expect(False, "the PAM plugin is not loaded")
            return
        store, needs_code = TotpStore(STATE_DIRECTORY / "secrets"), self.settings["level"] == "totp"
        with ExitStack() as cleanup:
            password = cleanup.enter_context(create_probe_user()) if self._needs_password else None
            cleanup.callback(store.revoke_user, PROBE_USER)
            enable_pam_login(admin, PamAccount(PROBE_USER, "localhost"), add_tls=False)
            cleanup.callback(admin.run, f"DROP USER {PROBE_USER}@localhost")
            login = LoginAttempt(partial(Session, unix_socket=str(self.server.socket)), PROBE_USER, password)

            def enrol_user() -> tuple[LoginAttempt, str]:
                """Give the user a secret with no used code or counted attempt. Return a valid login and the secret."""
                if not needs_code:
                    return login, ""
                enrolment = Enrolment.generate_random()
                create_state_directory(STATE_DIRECTORY)
                store.revoke_user(PROBE_USER)
                store.enrol_user(PROBE_USER, enrolment)
                return replace(login, code=compute_totp(enrolment.secret)), enrolment.secret

            valid_login, start_time = enrol_user()[0], time.monotonic()
            factors = " and ".join(
                name for name, is_needed in (("password", password), ("code", needs_code)) if is_needed
            )
            if not expect_accepted(proof, f"the right {factors}", valid_login):
                return
            timeout = max(_MIN_REFUSAL_TIMEOUT_SECONDS, _REFUSAL_TIMEOUT_RATIO * (time.monotonic() - start_time))
            outcomes = {}
            if password:
                outcomes["a wrong password"] = replace(
                    enrol_user()[0], password="wrong", timeout_seconds=timeout
                ).is_accepted()
            if needs_code:
                valid_login, secret = enrol_user()
                outcomes["a wrong code"] = replace(
                    valid_login, code=choose_wrong_code(secret), timeout_seconds=timeout
                ).is_accepted()
            for attempt, was_accepted in outcomes.items():
                record_refusal(proof, attempt, was_accepted, enrol_user()[0])

    def verify_live_files(self, proof: Proof, admin: Session) -> None:
        if get_pam_plugin_library(admin):
            self.verify_options(proof, admin)

    def verify_accounts(self, proof: Proof, admin: Session) -> None:
        remaining = [change.description for change in self._plan_changes(admin)]
        proof.expect(
            not remaining, f"not applied: {'; '.join(remaining)}" if remaining else "every listed account uses PAM"
        )

    @property
    def _needs_password(self) -> bool:
        return bool(self.settings["level"] != "totp" or self.settings["prompts"] != "code_only")

    def _plan_changes(self, admin: Session) -> list[Change]:
        expects_tls = bool(list_option_lines(read_text_or_empty(self.server.option_dir / "50-tls.cnf")))
        if "tls" in self.requests:
            expects_tls = self.requests["tls"]["level"] != "off"
        users = parse_users(self.settings["users"])
        plan.validate_users(self.server, admin, users, needs_unix_account=self.is_on and self._needs_password)
        return plan.plan_changes(self.server, admin, users, use_pam=self.is_on, expects_tls=expects_tls)

    def _check_service_change(self, preflight: Preflight, users: list[PamUser]) -> None:
        """Record the accounts that use PAM already, and that would have to give other replies."""
        service = read_text_or_empty(SERVICE_FILE)
        needs_code = self.settings["level"] == "totp"
        current = ("pam_unix" in service, bool(re.search("pam_oath|pam_google", service)), "use_first_pass" in service)
        if not service or current == (
            self._needs_password,
            needs_code,
            needs_code and self.settings["prompts"] == "one_field",
        ):
            return
        listed, revoked = {user.name for user in users}, {user.name for user in users if user.is_revoked}
        store, reasons = TotpStore(STATE_DIRECTORY / "secrets"), {}
        for account in preflight.accounts:
            if uses_pam_service(account) and account.user not in revoked:
                reasons[str(account)] = "logs in through PAM, whose prompts would change"
                if needs_code and account.user not in listed and store.read_secret(account.user) is None:
                    preflight.add_breakage(
                        self.name, str(account), "would need a code, but is not in auth_users and has no secret"
                    )
        preflight.add_accounts_in_use(self.name, reasons)

    def _check_unix_passwords(self, preflight: Preflight, users: list[PamUser]) -> None:
        """Record the accounts that would move to PAM although their Unix user has no usable password."""
        hashes = dict(
            line.split(":")[:2] for line in read_text_or_empty(Path("/etc/shadow")).splitlines() if ":" in line
        )
        unusable = {
            user.name for user in users if not user.is_revoked and hashes.get(user.name, "$")[:1] in ("", "!", "*")
        }
        for account in preflight.accounts if self._needs_password else ():
            if account.user in unusable and account.can_log_in and not uses_pam_service(account):
                preflight.add_breakage(self.name, str(account), "its Unix user is locked or has no password")
