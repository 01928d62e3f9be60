"""The control `hardening` on a managed server."""

from __future__ import annotations

from pathlib import Path

from ...database.accounts import is_anonymous
from ...managed.control import Change, ManagedControl, Settings
from ...managed.probe_account import create_probe_account
from ...preflight.context import Preflight
from ...proofs import Proof
from ...server import Server, connect_local_admin
from ...sql import Session
from . import plan, probes, settings
from .policy import parse_application_accounts
from .preflight import check_removals, check_statements


class HardeningControl(ManagedControl):
    name = "hardening"
    option_files = ("50-hardening.cnf",)

    @staticmethod
    def list_files(server: Server) -> list[Path]:
        return [server.home / plan.REMOVED_ACCOUNTS_FILE]

    def build_stored_settings(self) -> Settings:
        return {**self.settings, "accounts": []}

    def check_options(self, preflight: Preflight) -> None:
        if self.is_on:
            check_statements(preflight, self.settings)

    def check_accounts(self, preflight: Preflight) -> None:
        if not self.is_on:
            return
        admin, applications = preflight.session, parse_application_accounts(self.settings)
        accounts = plan.read_accounts_without_mutual_tls(self.server, admin)
        exempt_names = [*self.settings["keep_accounts"], *applications]
        check_removals(preflight, accounts, exempt_names, self.settings["test_database"])
        reasons = {}
        for account in accounts:
            if application := applications.get(str(account)):
                if not application.has_expected_password(account):
                    reasons[str(account)] = "its password would change"
                elif application.has_other_grants(admin):
                    reasons[str(account)] = (
                        f"would lose every privilege but {application.access} access to {application.database}"
                    )
        preflight.add_accounts_in_use(self.name, reasons)

    def list_changes(self, admin: Session, pending_controls: frozenset[str] | None) -> list[Change]:
        return plan.plan_changes(self.server, admin, self.settings) if self.is_on and pending_controls is None else []

    def verify_options(self, proof: Proof, admin: Session) -> None:
        variables = admin.get_all_variables()
        for is_safe, evidence in (check(variables) for check in settings.SETTING_CHECKS):
            if not is_safe:
                proof.expect(False, evidence)
        attempts = list(probes.try_weak_passwords(admin))
        # A client's writes would reach the binary log, so an administrator's session stands in for one.
        with (
            probes.create_scratch_space(self.server, admin) as directory,
            connect_local_admin(self.server.socket, self.server.login_file, local_infile=True) as client,
        ):
            client.run("SET SESSION sql_mode = @@GLOBAL.sql_mode")
            attempts += probes.try_files_and_values(self.server, admin, client, directory)
        probes.record_attempts(proof, attempts)

    def verify_accounts(self, proof: Proof, admin: Session) -> None:
        for change in self.list_changes(admin, None):
            if not change.is_irreversible:
                proof.expect(False, f"the server did not apply this change: {change.description}")
        accounts = plan.read_accounts_without_mutual_tls(self.server, admin)
        keeps_anonymous = any(
            is_anonymous(account) and str(account) in self.settings["keep_accounts"] for account in accounts
        )
        with create_probe_account(self.server, admin) as account, account.connect() as client:
            attempts = list(probes.try_test_databases(client))
            attempts += [] if keeps_anonymous else [probes.try_anonymous_login(account.connect)]
        probes.record_attempts(proof, attempts)
