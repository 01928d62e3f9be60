"""The result of a preflight: what a change would break, and what the preflight could not see."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict


class Breakage(TypedDict):
    """One thing that a control's change would break, as JSON data."""

    control: str
    subject: str  # the name that CONTROL_allow_lockout takes: USER@HOST for an account
    reason: str
    evidence: str
    hosts: list[str]
    has_exact_hosts: bool  # false if the client is at one or more of `hosts`
    # "session" for a replica's connection, "history" for earlier logins that may be a replica's, and otherwise empty.
    replica_evidence: str


def build_breakage(control: str, subject: str, reason: str, evidence: str = "") -> Breakage:
    """Return a breakage whose `subject` is not a client."""
    return Breakage(
        control=control,
        subject=subject,
        reason=reason,
        evidence=evidence,
        hosts=[],
        has_exact_hosts=True,
        replica_evidence="",
    )


def format_breakages(breakages: Iterable[Breakage]) -> list[str]:
    """Return a line for each control and subject in `breakages`, sorted.

    >>> format_breakages([build_breakage("tls", "app@%", "connects in plaintext", "2 sessions")])
    ['tls: app@%: connects in plaintext (2 sessions)']
    """
    groups: dict[tuple[str, str], dict[str, list[str]]] = {}
    for breakage in breakages:
        details = groups.setdefault((breakage["control"], breakage["subject"]), {}).setdefault(breakage["reason"], [])
        origin = "from" if breakage["has_exact_hosts"] or len(breakage["hosts"]) == 1 else "from any of"
        hosts = f" {origin} {', '.join(breakage['hosts'])}" if breakage["hosts"] else ""
        details += [breakage["evidence"] + hosts] if breakage["evidence"] else []
    return [
        f"{control}: {subject}: "
        + "; ".join(f"{reason} ({', '.join(details)})" if details else reason for reason, details in reasons.items())
        for (control, subject), reasons in sorted(groups.items())
    ]
