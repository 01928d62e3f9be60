"""The preflight checks that need only a session, which are those of `labkit preflight`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Callable, TypedDict

from ..managed.control import Settings
from ..managed.discovery import reject_cluster_member
from ..preflight.context import Preflight
from ..preflight.report import Breakage
from ..preflight.watch import ClientWatch
from ..sql import Session
from .auth.preflight import check_auth_level
from .encryption.preflight import check_encryption_level
from .hardening.preflight import check_hardening_level
from .tls.preflight import check_tls_level

_CHECKS: dict[str, Callable[[Preflight, Settings], None]] = {
    "auth": check_auth_level,
    "encryption": check_encryption_level,
    "hardening": check_hardening_level,
    "tls": check_tls_level,
}
# What each role checks as well, on the host.
_HOST_CHECKS = {
    "audit": "the free space for the log",
    "auth": "the Unix passwords, and a change of PAM's prompts",
    "encryption": "the free space for rewriting tables, and the servers of the replication topology",
    "hardening": "the accounts of hardening_accounts, and the servers of the replication topology",
    "tls": "a change of the CA. It omits the replicas that its play moves to TLS",
}
CHECKED_CONTROLS = tuple(_HOST_CHECKS)


class PreflightRecord(TypedDict):
    """The preflight of one server, as JSON data."""

    breakages: list[Breakage]
    notes: list[str]


def run_preflight(
    connect: Callable[[], Session], request: Mapping[str, Settings], duration_seconds: float
) -> PreflightRecord:
    """Watch the server of `connect` for `duration_seconds`, and list what the levels in `request` would break."""
    watch = ClientWatch(connect(), connect)
    try:
        reject_cluster_member(watch.session.get_all_variables())
        watch.run(duration_seconds)
        preflight = Preflight(watch.session, watch.observer)
        for name, settings in request.items():
            if name in _CHECKS:
                _CHECKS[name](preflight, settings)
            preflight.add_note(f"{name}: the role also checks {_HOST_CHECKS[name]}.")
    finally:
        watch.session.close()
    return PreflightRecord(
        breakages=preflight.breakages, notes=[*(watch.list_notes() if duration_seconds else []), *preflight.notes]
    )
