"""Decides what a replication channel needs when `tls` is applied to its source."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ansible_collections.labkit.lab.plugins.module_utils.rollout.records import ChannelRecord, Status
from ansible_collections.labkit.lab.plugins.module_utils.system.certificates import list_pem_blocks

if TYPE_CHECKING:
    from ansible_collections.labkit.lab.plugins.module_utils.controls.tls.control import TlsIdentity
    from ansible_collections.labkit.lab.plugins.module_utils.database.replication import ChannelTls


@dataclass(frozen=True)
class ChannelDecision:
    is_moved: bool = False  # to verified TLS
    is_restored: bool = False  # to the options that it had before labkit moved it
    presents_server_certificate: bool = False  # the replica's own, as its client certificate
    keeps_certificate: bool = False
    keeps_working: bool = False  # so the preflight need not list the replica


def decide_channel_tls(
    channel: ChannelRecord, source: TlsIdentity | None, replica: TlsIdentity | None
) -> ChannelDecision:
    """Return the decision for `channel`. `source` and `replica` are None where `tls` is not being applied."""
    if source is None:
        return ChannelDecision()
    tls = channel["tls"]
    if source["level"] == "off":
        return ChannelDecision(is_restored=channel["is_moved"], keeps_working=channel["is_moved"])
    is_trust_kept = not source["changes_authority"]
    has_certificate = bool(tls["cert"]) and is_trust_kept
    presents = _can_authenticate(replica, source) and not (has_certificate and channel["has_own_certificate"])
    needs_certificate = source["level"] == "mutual"
    is_verified_by_owner = tls["is_enabled"] and tls["verifies_name"] and bool(tls["ca"]) and not channel["is_moved"]
    is_sufficient = is_verified_by_owner and is_trust_kept and (has_certificate or not needs_certificate)
    is_moved = not is_sufficient and (
        source["names"] is None or any(_matches_name(name, channel["host"]) for name in source["names"])
    )
    is_encrypted = is_moved or (tls["is_enabled"] and is_trust_kept)
    return ChannelDecision(
        is_moved=is_moved,
        presents_server_certificate=is_moved and presents,
        keeps_certificate=has_certificate and not presents,
        keeps_working=is_encrypted and (not needs_certificate or has_certificate or (is_moved and presents)),
    )


def build_channel_tls(channel: ChannelRecord, decision: ChannelDecision, replica: Status) -> ChannelTls:
    """Return the options of a `channel` that `decision` moves. `replica` has the paths of its host's certificate."""
    certificate = key = ""
    if decision.presents_server_certificate:
        certificate, key = (replica["tls_paths"].get(name, "") for name in ("ssl_cert", "ssl_key"))
    elif decision.keeps_certificate:
        certificate, key = channel["tls"]["cert"], channel["tls"]["key"]
    return {"is_enabled": True, "verifies_name": True, "ca": channel["ca_path"], "cert": certificate, "key": key}


def _can_authenticate(replica: TlsIdentity | None, source: TlsIdentity) -> bool:
    """Return whether `source` would accept the server certificate of `replica` from a client."""
    if replica is None or not replica["is_valid_client"]:
        return False
    authorities = list_pem_blocks(replica["trusted"])
    return (bool(replica["group"]) and replica["group"] == source["group"]) or (
        bool(authorities) and authorities <= list_pem_blocks(source["trusted"])
    )


def _matches_name(pattern: str, host: str) -> bool:
    """Return whether the certificate name `pattern` covers `host`.

    >>> _matches_name("*.example.com", "DB1.example.com"), _matches_name("*.example.com", "a.b.example.com")
    (True, False)
    """
    pattern, host = pattern.lower(), host.lower()
    return pattern in (host, f"*.{host.partition('.')[2]}")
