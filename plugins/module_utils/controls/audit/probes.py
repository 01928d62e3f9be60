"""The marked events that show an audit level. The lab's proof and a managed server's verification share them."""

from __future__ import annotations

import re
import secrets
from collections.abc import Collection, Mapping
from contextlib import suppress

from ...errors import TargetError
from ...managed.probe_account import PROBE_SCHEMA
from ...proofs import Proof
from ...sql import Session, SessionFactory, SqlError
from ...system.polling import wait_until

_SESSION_END_TIMEOUT_SECONDS = 10
_QUERY_EVENT = "query"  # a SELECT, which the plugin counts as DML
# Each statement fails, and changes nothing. The plugin logs it by its kind all the same.
_STATEMENTS = {
    "DDL statement": f"ALTER TABLE {PROBE_SCHEMA}.m{{marker}} COMMENT ''",
    "DCL statement": f"REVOKE SELECT ON {PROBE_SCHEMA}.m{{marker}} FROM {PROBE_SCHEMA}_absent",
}


def list_expected_events(level: str, events: Collection[str]) -> list[str]:
    """Return the marked events that the log must have at `level`. `events` is the role variable audit_events."""
    if level == "off":
        return []
    statements = [_QUERY_EVENT if kind == "DML" else f"{kind} statement" for kind in events]
    return ["login", "failed login", *(statements or ([_QUERY_EVENT] if level == "queries" else []))]


def generate_marked_events(
    connect: SessionFactory, user: str, admin: Session, events: Collection[str]
) -> dict[str, str]:
    """Cause a login, a query and a failed login as `user`, and with `events` a statement of each kind too.

    Return the regular expression that matches each one's entry in the log.
    """
    markers = {event: secrets.token_hex(16) for event in (_QUERY_EVENT, *(_STATEMENTS if events else ()))}
    # The valid login comes first: without TLS, MySQL's first login to an account is an exchange of its own.
    with connect() as session:
        session_id = session.fetch_value("SELECT CONNECTION_ID()")
        session.run("SELECT %s", markers[_QUERY_EVENT])
        for event in markers.keys() & _STATEMENTS:
            with suppress(SqlError):
                session.run(_STATEMENTS[event].format(marker=markers[event]))
    with suppress(SqlError), connect(password="wrong"):
        raise TargetError("a wrong password was accepted")
    _wait_for_sessions_to_end(admin, user, session_id)
    return {
        "login": f",{user},[^,]*,{session_id},.*,CONNECT,",
        "failed login": f",{user},.*,FAILED_CONNECT,",
        **markers,
    }


def expect_logged_events(proof: Proof, text: str, patterns: Mapping[str, str], expected: Collection[str]) -> None:
    """Record whether the events of `patterns` that are in the log's `text` are exactly the `expected` ones."""
    for event, pattern in patterns.items():
        is_logged = bool(re.search(pattern, text))
        proof.expect(
            is_logged == (event in expected), f"the marked {event} is {'in the' if is_logged else 'in no'} log"
        )


def _wait_for_sessions_to_end(admin: Session, user: str, session_id: int) -> None:
    """Wait until the session `session_id` of `user`, and the failed login that followed it, have ended.

    The server logs a query or a failed login after replying to it, but before the session ends.
    """
    query = (
        "SELECT 1 FROM information_schema.PROCESSLIST WHERE ID IN (%s, %s + 1) AND USER IN (%s, 'unauthenticated user')"
    )
    if not wait_until(
        lambda: not admin.run(query, session_id, session_id, user), _SESSION_END_TIMEOUT_SECONDS, interval=0.002
    ):
        raise TargetError(f"the marked session did not end within {_SESSION_END_TIMEOUT_SECONDS} seconds")
