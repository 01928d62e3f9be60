"""What the controls' preflight checks read from a server, and where they record their results.

It needs only a session, so the roles and `labkit preflight` run the same checks.
"""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta
from functools import cached_property

from ..database.accounts import Account, read_accounts
from ..database.flavours.registry import detect_flavour
from ..sql import Session
from .clients import Client, ClientResolver
from .observer import ClientObserver, observe_once
from .report import Breakage, build_breakage

_MAX_STATEMENT_LENGTH = 120
_DIGESTS_QUERY = (
    "SELECT SCHEMA_NAME, DIGEST_TEXT, COUNT_STAR - SUM_ERRORS, SUM_WARNINGS"
    " FROM performance_schema.events_statements_summary_by_digest"
    " WHERE COUNT_STAR > SUM_ERRORS AND DIGEST_TEXT NOT LIKE '%%labkit%%' AND DIGEST_TEXT REGEXP %s"
)


class Preflight:
    """The preflight of one server. `observer` holds the samples of a watch; without it, one sample is taken."""

    def __init__(self, session: Session, observer: ClientObserver | None = None) -> None:
        self.session, self._given_observer = session, observer
        self.variables = session.get_all_variables()
        self.flavour = detect_flavour(self.variables["version"], self.variables)
        self.breakages: list[Breakage] = []
        self.notes: list[str] = []

    @cached_property
    def accounts(self) -> list[Account]:
        return read_accounts(self.session, self.flavour.name)

    @cached_property
    def observer(self) -> ClientObserver:
        return self._given_observer or observe_once(self.session)

    @cached_property
    def own_account(self) -> str:
        return str(self.session.fetch_value("SELECT CURRENT_USER()"))

    @cached_property
    def clients(self) -> list[Client]:
        own_user = self.own_account.rpartition("@")[0]
        return ClientResolver(self.observer, self.variables, self.accounts, own_user).list_clients()

    def add_note(self, note: str) -> None:
        """Record `note`, a sentence on what the preflight could not see."""
        if note not in self.notes:
            self.notes.append(note)

    def add_breakage(self, control: str, subject: str, reason: str, evidence: str = "") -> None:
        self.breakages.append(build_breakage(control, subject, reason, evidence))

    def add_client(self, control: str, client: Client, reason: str) -> None:
        """Record that the change of `control` would break `client` for `reason`."""
        replica_evidence = "history" if not client.is_session else "session" if client.is_replica else ""
        breakage = build_breakage(control, str(client.account), reason, client.evidence)
        breakage.update(
            {
                "hosts": list(client.hosts),
                "has_exact_hosts": client.has_exact_hosts,
                "replica_evidence": replica_evidence,
            }
        )
        self.breakages.append(breakage)

    def add_accounts_in_use(self, control: str, reasons: dict[str, str]) -> None:
        """Record the clients of each account in `reasons`, which maps USER@HOST to why its clients would break."""
        if reasons:
            for client in self.clients:
                if reason := reasons.get(str(client.account)):
                    self.add_client(control, client, reason)
            self.note_unseen_accounts(control, (account for account in self.accounts if str(account) in reasons))

    def note_unseen_accounts(self, control: str, affected_accounts: Iterable[Account]) -> None:
        """Name those of `affected_accounts` that have no known client, and say how far the server's history reaches."""
        seen = {client.account for client in self.clients}
        names = ", ".join(str(account) for account in affected_accounts if account.can_log_in and account not in seen)
        if self.observer.has_userstat or self.observer.has_performance_schema:
            uptime = timedelta(seconds=int(self.session.get_status("Uptime")["Uptime"]))
            self.add_note(f"The history of logins begins at the server's start, {uptime} ago, or at a later reset.")
        else:
            remedy = "SET GLOBAL userstat = ON" if "userstat" in self.variables else "Enabling the performance schema"
            self.add_note(
                f"The server keeps no history of logins, so only open sessions were seen. {remedy} starts one."
            )
        if names:
            self.add_note(f"{control}: these accounts are affected, but no client of theirs was seen: {names}.")

    def add_statements(self, control: str, subject: str, pattern: str, reason: str, *, warned: bool = False) -> bool:
        """Record the executed statements that match the regular expression `pattern`, as breakages of `subject`.

        With `warned`, only those that caused a warning. Return False if the server keeps no history of statements.
        """
        if self.variables.get("performance_schema") != "ON":
            self.add_note("The performance schema is off, so the server keeps no history of statements.")
            return False
        for schema, text, count, warning_count in self.session.run(_DIGESTS_QUERY, pattern):
            if warning_count or not warned:
                location = f" in {schema}" if schema else ""
                self.add_breakage(control, subject, reason, f"{count:,} of {text[:_MAX_STATEMENT_LENGTH]}{location}")
        return True
