"""The preflight on one host: what its controls would break, and how its server replicates. It changes nothing."""

from __future__ import annotations

from collections.abc import Sequence

from ..controls.tls.control import TlsControl
from ..managed.control import ManagedControl
from ..managed.restart import StagedFiles
from ..preflight.context import Preflight
from ..server import Server
from ..system.addresses import list_local_addresses, resolve_addresses
from .channels import ChannelManager
from .controls import ControlSet
from .journal import Journal
from .records import NodeRecord, ReplicaSession, Restriction, Survey

_RESTRICTING_CONTROLS = ("encryption", "hardening")


def survey_host(
    server: Server, staged: StagedFiles, journal: Journal, control_set: ControlSet, *, allow_restart: bool
) -> Survey:
    """Check the requested controls, and with `allow_restart` the pending ones too, since they would take effect."""
    changed_names = staged.list_changed_names() if allow_restart else []
    control_set.require_known_settings(changed_names)
    controls = control_set.list_with_pending(changed_names)
    survey = Survey(
        breakages=[],
        notes=[],
        allow_lockout={control.name: list(control.settings["allow_lockout"]) for control in controls},
        node=None,
        tls=None,
        restrictions={name: _describe_restriction(name, staged, controls) for name in _RESTRICTING_CONTROLS},
        account_creators=[],
    )
    if not staged.is_running:
        survey["notes"].append("The server is stopped, so its clients and its replication could not be checked.")
        return survey
    with server.admin() as admin:
        preflight = Preflight(admin)
        for control in control_set.requested:
            control.check_accounts(preflight)
            if any(change.creates_account for change in control.list_changes(admin, None)):
                survey["account_creators"].append(control.name)
        for control in controls:
            control.check_options(preflight)
        node = survey["node"] = _describe_node(server, journal, preflight)
    for control in controls:
        if isinstance(control, TlsControl) and (node["channels"] or preflight.variables["log_bin"] == "ON"):
            survey["tls"] = control.build_identity()
    survey["breakages"], survey["notes"] = preflight.breakages, preflight.notes
    return survey


def _describe_restriction(name: str, staged: StagedFiles, controls: Sequence[ManagedControl]) -> Restriction:
    is_on = staged.is_committed(f"50-{name}.cnf")
    return Restriction(
        is_on=is_on, will_be_on=next((control.is_on for control in controls if control.name == name), is_on)
    )


def _describe_node(server: Server, journal: Journal, preflight: Preflight) -> NodeRecord:
    manager, variables = ChannelManager(server, preflight.session), preflight.variables
    has_replicas = variables["log_bin"] == "ON" and preflight.session.run(
        "SELECT 1 FROM information_schema.PROCESSLIST WHERE COMMAND LIKE 'Binlog Dump%' LIMIT 1"
    )
    replicas = [
        ReplicaSession(
            user=client.account.user,
            account=str(client.account),
            host=client.hosts[0],
            addresses=list(resolve_addresses(client.hosts[0])),
        )
        for client in (preflight.clients if has_replicas else ())
        if client.is_replica
    ]
    return NodeRecord(
        server_id=int(variables["server_id"]),
        port=server.port,
        addresses=list_local_addresses(),
        is_writable=variables["read_only"] == "OFF",
        channels=manager.describe_channels(journal),
        replicas=replicas,
        replica_ids=manager.replication.list_replica_ids() if has_replicas else [],
    )
