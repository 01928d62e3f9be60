"""Moves a replica's channels to and from verified TLS, and checks that they reconnect."""

from __future__ import annotations

import hashlib
import json
import time
from pathlib import Path

from ..database.replication import IO_THREAD, SQL_THREAD, Channel, ChannelTls, Replication
from ..errors import TargetError
from ..server import Server
from ..sql import Session
from ..system.addresses import resolve_addresses
from ..system.files import read_text_or_empty, write_atomic
from .journal import Journal
from .records import ChannelPlan, ChannelRecord

_POLL_INTERVAL_SECONDS = 0.02
_ERROR_GRACE_SECONDS = 1  # a thread that has just been started may still show its previous error
_APPLY_WAIT_SECONDS = 2  # for the error that a received event may cause; lag is no failure


class ChannelManager:
    """The replication channels of `server`, over the session `admin`."""

    def __init__(self, server: Server, admin: Session) -> None:
        self._server, self._directory = server, server.tls_dir / "channels"
        self._record_file = self._directory / "original-options.json"
        self.replication = Replication(admin, server.traits, server.version)

    def describe_channels(self, journal: Journal) -> list[ChannelRecord]:
        originals = self._read_original_options()
        return [
            ChannelRecord(
                name=channel.name,
                host=channel.host,
                addresses=list(resolve_addresses(channel.host)),
                port=channel.port,
                user=channel.user,
                source_id=channel.source_id,
                threads=journal.list_expected_threads(channel),
                is_connected=channel.io_state == "Yes",
                backlog_seconds=max(channel.lag_seconds or 0, channel.delay_seconds)
                if SQL_THREAD in journal.list_expected_threads(channel)
                else None,
                tls=channel.tls,
                is_moved=channel.name in originals and channel.tls["ca"] == str(self._get_ca_path(channel.name)),
                has_own_certificate=bool(channel.tls["cert"])
                and Path(channel.tls["cert"]).parent != self._server.tls_dir,
                ca_path=str(self._get_ca_path(channel.name)),
                ca_text=read_text_or_empty(self._get_ca_path(channel.name)),
            )
            for channel in self.replication.read_channels()
        ]

    def apply_plan(self, plan: ChannelPlan, journal: Journal, timeout_seconds: float) -> str:
        """Set the channel's options and force it to reconnect. Return the evidence, or raise TargetError."""
        channel = self.replication.find_channel(plan["name"])
        if channel is None:
            raise TargetError(f"the replication channel {plan['name']!r} was removed during the rollout")
        threads = plan["threads"]
        journal.save_channel(channel.name, channel.tls, threads)
        journal.start()
        self._update_tls(channel, plan)
        if IO_THREAD in threads:
            self.replication.stop_threads(channel.name, [IO_THREAD])
        self.replication.start_threads(channel.name, threads)
        if IO_THREAD not in threads:
            return f"the channel from {channel} is stopped, and was not checked"
        try:
            channel = self._wait_for_channel(plan, SQL_THREAD in threads, timeout_seconds)
        except TargetError as error:
            if plan["must_connect"]:
                raise
            return f"{error}; it was failing before the change too, or may be locked out"
        transport = (
            "verified TLS"
            if channel.tls["is_enabled"] and channel.tls["verifies_name"]
            else "TLS"
            if channel.tls["is_enabled"]
            else "plaintext"
        )
        return f"the channel from {channel} reconnected over {transport}"

    def restore_channels(self, journal: Journal) -> None:
        """Return each channel to the options and the threads in `journal`."""
        for channel in self.replication.read_channels():
            if saved := journal.data["channels"].get(channel.name):
                if saved["tls"] != channel.tls:
                    self.replication.set_tls(channel.name, saved["tls"])
                self.replication.start_threads(channel.name, saved["threads"])

    def _update_tls(self, channel: Channel, plan: ChannelPlan) -> None:
        originals, tls, ca_path = self._read_original_options(), plan["tls"], self._get_ca_path(channel.name)
        if tls:
            self._directory.mkdir(exist_ok=True)
            self._directory.chmod(0o755)
            if channel.tls["ca"] != str(ca_path):
                write_atomic(self._record_file, json.dumps({**originals, channel.name: channel.tls}), fsync=True)
            write_atomic(ca_path, plan["ca_text"], 0o644, fsync=True)
            if tls != channel.tls:
                self.replication.set_tls(channel.name, tls)
        elif plan["restores_tls"] and channel.name in originals:
            self.replication.set_tls(channel.name, originals.pop(channel.name))
            write_atomic(self._record_file, json.dumps(originals), fsync=True)
            ca_path.unlink(missing_ok=True)

    def _wait_for_channel(self, plan: ChannelPlan, must_be_applying: bool, timeout_seconds: float) -> Channel:
        """Wait until the channel is connected and has reached the position in `plan`."""
        position = tuple(plan["position"] or ())
        start_time, connect_time = time.monotonic(), None
        while channel := self.replication.find_channel(plan["name"]):
            now = time.monotonic()
            is_connected = channel.io_state == "Yes" and channel.received_position >= position
            connect_time = connect_time or (now if is_connected else None)
            is_applied = not must_be_applying or channel.applied_position >= position
            # A later event may need the replica's own restart, so an error beyond the position is no failure yet.
            has_sql_error = must_be_applying and not channel.is_applying and not (plan["must_apply"] and is_applied)
            may_lag = not plan["must_apply"] and connect_time is not None and now - connect_time > _APPLY_WAIT_SECONDS
            if is_connected and not has_sql_error and (is_applied or may_lag):
                return channel
            error = channel.sql_error if has_sql_error else channel.io_error if channel.io_state != "Yes" else ""
            if error and now - start_time > _ERROR_GRACE_SECONDS:
                raise TargetError(f"replication from {channel} fails: {error}")
            if now - start_time > timeout_seconds:
                raise TargetError(
                    f"replication from {channel} did not {'catch up' if channel.io_state == 'Yes' else 'connect'} "
                    f"within {timeout_seconds:g} s",
                    remedy="raise server_replication_timeout",
                )
            time.sleep(_POLL_INTERVAL_SECONDS)
        raise TargetError(f"the replication channel {plan['name']!r} was removed during the rollout")

    def _read_original_options(self) -> dict[str, ChannelTls]:
        options: dict[str, ChannelTls] = json.loads(read_text_or_empty(self._record_file) or "{}")
        return options

    def _get_ca_path(self, name: str) -> Path:
        """Return the file of the channel `name`, which may hold any character."""
        return self._directory / f"{hashlib.sha256(name.encode()).hexdigest()[:12] if name else 'default'}-ca.pem"
