"""The JSON data that the steps of a rollout exchange between a host and the controller."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

# Each play loads this file on the controller, where these imports would take a tenth of a second.
if TYPE_CHECKING:
    from ..controls.tls.control import TlsIdentity
    from ..database.replication import ChannelTls
    from ..preflight.report import Breakage
    from ..system.option_writer import FileDiff


class ChannelRecord(TypedDict):
    """One replication channel of a replica."""

    name: str
    host: str
    addresses: list[str]  # of `host`, as the replica resolves it
    port: int
    user: str
    source_id: int
    threads: list[str]  # those that must run after the rollout
    is_connected: bool
    backlog_seconds: int | None  # its lag or its delay; None if it is not applying
    tls: ChannelTls
    is_moved: bool  # labkit has set `tls`, and holds the original
    has_own_certificate: bool  # `tls` names a certificate outside labkit's directory
    ca_path: str  # where labkit keeps the source's CAs
    ca_text: str


class ReplicaSession(TypedDict):
    """The connection of one replica, as its source sees it."""

    user: str
    account: str
    host: str
    addresses: list[str]


class NodeRecord(TypedDict):
    """One server's place in a replication topology."""

    server_id: int
    port: int
    addresses: list[str]
    is_writable: bool
    channels: list[ChannelRecord]
    replicas: list[ReplicaSession]
    replica_ids: list[int]


class Restriction(TypedDict):
    """The state of a control under which a server rejects statements that another would replicate to it."""

    is_on: bool
    will_be_on: bool


class Survey(TypedDict):
    """The result of the preflight on one host."""

    breakages: list[Breakage]
    notes: list[str]
    allow_lockout: dict[str, list[str]]  # by control
    node: NodeRecord | None  # None if the server is stopped
    tls: TlsIdentity | None  # None unless `tls` is being applied and the server may replicate
    restrictions: dict[str, Restriction]  # by control
    account_creators: list[str]  # the controls that would create an account


class Status(TypedDict):
    """What remains to be done on one host once its files are staged."""

    restart_reasons: list[str]
    changed_controls: list[str]  # those whose options need the restart
    must_reload: bool
    changes: list[str]  # to accounts, databases and permissions
    diffs: list[FileDiff]  # of the option files that this step staged
    completed_changes: list[str]  # its other changes
    has_journal: bool  # so the rollout must end with a commit or a rollback
    tls_paths: dict[str, str]  # by option, once the staged options are in effect
    trusted: str  # the text of the file ssl_ca


class ChannelPlan(TypedDict):
    """What a replica does with one channel, before it reconnects."""

    name: str
    tls: ChannelTls | None  # the options to set
    ca_text: str  # the content of the file that `tls` names
    restores_tls: bool  # return to the options that the channel had before labkit first set them
    threads: list[str]  # to start
    must_connect: bool  # a failure to reconnect fails the rollout
    position: list[int] | None  # in the source's binary log; the channel must receive it
    must_apply: bool  # and apply it


class ApplyResult(TypedDict):
    changes: list[str]
    evidence: dict[str, str]  # of each verified control
    position: list[int] | None  # the end of the binary log afterwards
    restart_position: list[int] | None  # where its events with the new options begin
