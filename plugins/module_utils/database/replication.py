"""A server's asynchronous replication channels, in one form for every flavour."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

from ..sql import Session, SqlError
from .flavours.base import Flavour

IO_THREAD, SQL_THREAD = "IO_THREAD", "SQL_THREAD"
_SYNTAX_ERROR = 1064
_FIRST_EVENT_OFFSET = 4
# In order of replacement.
_SOURCE_KEYWORDS = {
    "CHANGE MASTER": "CHANGE REPLICATION SOURCE",
    "MASTER_": "SOURCE_",
    "SLAVE HOSTS": "REPLICAS",
    "SLAVE": "REPLICA",
}

LogPosition = tuple[int, int]  # the number of a binary log file, and an offset in it


class ChannelTls(TypedDict):
    """A channel's TLS options. An unset path is empty."""

    is_enabled: bool
    verifies_name: bool
    ca: str
    cert: str
    key: str


@dataclass(frozen=True)
class Channel:
    """The status of one channel on a replica. The default channel's name is empty."""

    name: str
    host: str
    port: int
    user: str
    source_id: int  # 0 until the channel has connected
    io_state: str  # Yes, No, Connecting or Preparing
    is_applying: bool
    io_error: str
    sql_error: str
    received_position: LogPosition
    applied_position: LogPosition
    delay_seconds: int
    lag_seconds: int | None
    relay_position: tuple[str, int] | None  # None if the channel uses GTIDs, or has no relay log
    tls: ChannelTls

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def started_threads(self) -> list[str]:
        """The threads that run, or that are trying to connect."""
        return [IO_THREAD] * (self.io_state != "No") + [SQL_THREAD] * self.is_applying

    @property
    def failed_threads(self) -> list[str]:
        """The threads that show an error. STOP SLAVE does not clear one."""
        return [IO_THREAD] * bool(self.io_error) + [SQL_THREAD] * bool(self.sql_error)


class Replication:
    """The replication statements of a server of `flavour` and `version`, over the session `admin`."""

    def __init__(self, admin: Session, flavour: Flavour, version: str) -> None:
        self._admin, self._flavour = admin, flavour
        numbers = tuple(map(int, re.findall(r"\d+", version)[:3]))
        self._has_source_keywords = bool(flavour.source_keywords_version and numbers >= flavour.source_keywords_version)

    def read_channels(self) -> list[Channel]:
        records = map(
            _normalize_record, self._admin.fetch_records(self._translate(self._flavour.channel_status_statement))
        )
        return [_build_channel(record) for record in records if record["source_host"]]

    def find_channel(self, name: str) -> Channel | None:
        return next((channel for channel in self.read_channels() if channel.name == name), None)

    def list_replica_ids(self) -> list[int]:
        """Return the server ids of the connected replicas."""
        return [int(row[0]) for row in self._admin.run(self._translate("SHOW SLAVE HOSTS"))]

    def read_log_position(self, *, at_file_start: bool = False) -> LogPosition | None:
        """Return the end of the binary log, or the start of its current file. Return None if there is no log."""
        try:
            rows = self._admin.run("SHOW MASTER STATUS")
        except SqlError as error:
            if error.code != _SYNTAX_ERROR:
                raise
            rows = self._admin.run("SHOW BINARY LOG STATUS")  # MySQL 8.4 and later
        return _build_position(rows[0][0], _FIRST_EVENT_OFFSET if at_file_start else rows[0][1]) if rows else None

    def start_threads(self, name: str, threads: Iterable[str]) -> None:
        """Start the `threads` of the channel `name`. One that runs already is unaffected."""
        if thread_list := ", ".join(threads):
            self._run_on_channel(name, "START SLAVE", thread_list)

    def stop_threads(self, name: str, threads: Iterable[str]) -> None:
        self._run_on_channel(name, "STOP SLAVE", ", ".join(threads))

    def set_tls(self, name: str, tls: ChannelTls) -> None:
        """Set the TLS options of the channel `name`, and leave stopped the threads that had to stop for that."""
        self.stop_threads(name, [IO_THREAD] if self._flavour.reconfigures_running_channel else [IO_THREAD, SQL_THREAD])
        options: dict[str, object] = {
            "MASTER_SSL": int(tls["is_enabled"]),
            "MASTER_SSL_VERIFY_SERVER_CERT": int(tls["verifies_name"]),
            "MASTER_SSL_CA": tls["ca"],
            "MASTER_SSL_CERT": tls["cert"],
            "MASTER_SSL_KEY": tls["key"],
        }
        channel = self.find_channel(name)
        if channel and channel.relay_position and not channel.is_applying:
            # Without these the server deletes its relay log, whose events the source may have purged.
            options["RELAY_LOG_FILE"], options["RELAY_LOG_POS"] = channel.relay_position
        self._run_on_channel(
            name, "CHANGE MASTER", f"TO {', '.join(f'{key} = %s' for key in options)}", *options.values()
        )

    def _run_on_channel(self, name: str, verb: str, clauses: str, *parameters: object) -> None:
        template = self._flavour.channel_statement_template
        is_name_first = template.index("%s") < template.index("{clauses}")
        ordered_parameters = (name, *parameters) if is_name_first else (*parameters, name)
        self._admin.run(self._translate(template.format(verb=verb, clauses=clauses)), *ordered_parameters)

    def _translate(self, statement: str) -> str:
        for keyword, replacement in _SOURCE_KEYWORDS.items() if self._has_source_keywords else ():
            statement = statement.replace(keyword, replacement)
        return statement


def _normalize_record(record: Mapping[str, Any]) -> dict[str, Any]:
    return {name.lower().replace("master", "source").replace("slave", "replica"): record[name] for name in record}


def _build_channel(record: Mapping[str, Any]) -> Channel:
    uses_gtids = record.get("using_gtid", "No") != "No" or bool(record.get("auto_position"))
    has_relay_position = not uses_gtids and record["relay_log_file"] and record["relay_source_log_file"]
    return Channel(
        name=record.get("connection_name") or record.get("channel_name") or "",
        host=record["source_host"],
        port=record["source_port"],
        user=record["source_user"],
        source_id=record["source_server_id"],
        io_state=record["replica_io_running"],
        is_applying=record["replica_sql_running"] == "Yes",
        io_error=record["last_io_error"],
        sql_error=record["last_sql_error"],
        received_position=_build_position(record["source_log_file"], record["read_source_log_pos"]),
        applied_position=_build_position(record["relay_source_log_file"], record["exec_source_log_pos"]),
        delay_seconds=record["sql_delay"],
        lag_seconds=record["seconds_behind_source"],
        relay_position=(record["relay_log_file"], record["relay_log_pos"]) if has_relay_position else None,
        tls=ChannelTls(
            is_enabled=record["source_ssl_allowed"] == "Yes",
            verifies_name=record["source_ssl_verify_server_cert"] == "Yes",
            ca=record["source_ssl_ca_file"] or "",
            cert=record["source_ssl_cert"] or "",
            key=record["source_ssl_key"] or "",
        ),
    )


def _build_position(file_name: str, offset: int) -> LogPosition:
    """Return the position `offset` in the log `file_name`, which is empty before a channel's first connection.

    >>> _build_position("db.bin.000012", 4), _build_position("", 4)
    ((12, 4), (0, 4))
    """
    return int(file_name.rpartition(".")[2] or 0), int(offset)
