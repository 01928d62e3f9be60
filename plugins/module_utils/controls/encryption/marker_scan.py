"""Writes a random marker through every path that a row takes to disk, and finds the files that contain it."""

from __future__ import annotations

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...database.schemas import list_user_schemas
from ...lab.service import InstanceService
from ...server import Server
from ...sql import Session, quote_identifier
from ...system.files import find_bytes, find_files_containing, list_files_recursively
from ...system.polling import wait_until
from .probes import create_marked_table, flush_marked_table, write_marked_rows

MARKER_SCHEMA = "labkit_marker"
_CANARY_SCHEMA = "labkit_canary"
_FLUSH_TIMEOUT_SECONDS = 10
_FILE_KINDS = (
    (rf"{MARKER_SCHEMA}(/.*)?\.ibd$", "tablespace"),
    (r"ib_logfile|#ib_redo", "redo log"),
    (r"undo", "undo log"),
    (r"ibdata", "system tablespace"),
    (r"mysql\.ibd", "mysql tablespace"),
    (r"\.dblwr$", "doublewrite buffer"),
    (r"bin(log)?\.\d+$", "binary log"),
    (r"\(deleted\)$|ibtmp|#innodb_temp", "temporary file"),
)


@dataclass(frozen=True)
class MarkerMatch:
    """A file that contains the marker in plaintext."""

    file: str
    kind: str

    def __str__(self) -> str:
        return f"{self.file} ({self.kind})"

    def to_details(self) -> dict[str, str]:
        """Return the match as it is stored in a proof's details."""
        return {"file": self.file, "kind": self.kind}


@dataclass(frozen=True)
class MarkerScan:
    marker: str
    matches: list[MarkerMatch]
    canary_found: bool  # a second marker, in a table that is never encrypted, shows that the search works
    searched_file_count: int
    sample: dict[str, object]


def scan_for_marker(server: Server) -> MarkerScan:
    """Write a marker to `server` and return the files that contain it. Restarts the server.

    The files are searched while the transaction is open, after a flush, and after a clean stop has written every page.
    """
    marker, canary = secrets.token_hex(16), secrets.token_hex(16)
    service = InstanceService(server)
    with server.admin() as admin, server.admin() as reader:
        # An old snapshot keeps the marker's undo pages from being purged before they are written.
        reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")
        _write_canary(admin, canary)
        schemas = [name for name in list_user_schemas(admin) if name not in (MARKER_SCHEMA, _CANARY_SCHEMA)]
        _write_marker(admin, marker, schemas)
        temporary_files = _find_unlinked_files(service.require_pid())
        matching_files = {temporary_files[path] for path in find_files_containing(temporary_files, marker.encode())}
        admin.run("COMMIT")
        flush_marked_table(admin, MARKER_SCHEMA)
        if server.traits.has_encryption_threads:
            _flush_dirty_pages(admin)
        matching_files.update(map(str, find_files_containing(_list_server_files(server), marker.encode())))
        service.stop()
    try:
        files = _list_server_files(server)
        matching_files.update(map(str, find_files_containing(files, marker.encode())))
        canary_found = bool(find_files_containing([path for path in files if path.suffix == ".MYD"], canary.encode()))
        sample = _read_sample(server.datadir / MARKER_SCHEMA / "marked.ibd", marker)
    finally:
        service.start()
    with server.admin() as admin:
        for schema in schemas:
            admin.run(f"DROP TABLE {quote_identifier(schema, MARKER_SCHEMA)}")
        admin.run(f"DROP DATABASE {MARKER_SCHEMA}")
        admin.run(f"DROP DATABASE {_CANARY_SCHEMA}")
    names = sorted(name.removeprefix(f"{server.home}/") for name in matching_files)
    return MarkerScan(
        marker, [MarkerMatch(name, _classify_file(name)) for name in names], canary_found, len(files), sample
    )


def _write_canary(admin: Session, canary: str) -> None:
    admin.recreate_unencrypted_schema(_CANARY_SCHEMA)
    admin.run(f"CREATE TABLE {_CANARY_SCHEMA}.plain (secret VARCHAR(64)) ENGINE = MyISAM")
    admin.run(f"INSERT INTO {_CANARY_SCHEMA}.plain VALUES (%s)", canary)


def _write_marker(admin: Session, marker: str, schemas: list[str]) -> None:
    """Write `marker` to a new schema and to each of `schemas`, leaving the transaction open.

    The tables have no encryption option, because the server's default is what is being tested.
    """
    create_marked_table(admin, MARKER_SCHEMA)
    for schema in schemas:
        table = quote_identifier(schema, MARKER_SCHEMA)
        admin.run(f"CREATE TABLE IF NOT EXISTS {table} (id INT PRIMARY KEY, secret VARCHAR(255)) ENGINE = InnoDB")
    admin.run("BEGIN")
    # A schema has a default encryption of its own, and the binary log may take some schemas and leave out others.
    for schema in schemas:
        admin.run(f"USE {quote_identifier(schema)}")
        admin.run(f"REPLACE INTO {MARKER_SCHEMA} VALUES (1, %s)", marker)
    write_marked_rows(admin, MARKER_SCHEMA, marker)


def _flush_dirty_pages(admin: Session) -> None:
    """Have MariaDB write its dirty pages now, while the old snapshot is still open.

    A stop ends the snapshot first. Purge may then free the undo pages, and MariaDB never writes a freed page.
    """
    # These last until the restart that follows.
    admin.run("SET GLOBAL innodb_io_capacity_max = 1000000, innodb_io_capacity = 1000000")
    admin.run("SET GLOBAL innodb_max_dirty_pages_pct_lwm = 0, innodb_max_dirty_pages_pct = 0")
    name = "Innodb_buffer_pool_pages_dirty"
    wait_until(lambda: not int(admin.get_status(name)[name]), _FLUSH_TIMEOUT_SECONDS, interval=0.02)


def _list_server_files(server: Server) -> list[Path]:
    return [
        path
        for directory in (server.datadir, server.tmpdir, server.log_dir)
        for path in list_files_recursively(directory)
    ]


def _find_unlinked_files(pid: int) -> dict[Path, str]:
    """Return the name of each deleted file that the process `pid` has open, by descriptor path.

    The server unlinks a temporary file as it opens it, so the file is reachable only through its descriptor.
    """
    unlinked = {}
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            name = str(descriptor.readlink())
            if name.endswith(" (deleted)") and descriptor.is_file():
                unlinked[descriptor] = name
    return unlinked


def _classify_file(name: str) -> str:
    return next((kind for pattern, kind in _FILE_KINDS if re.search(pattern, name)), "other")


def _read_sample(table_file: Path, marker: str) -> dict[str, object]:
    """Return bytes from the first leaf page of `table_file`, which has the same offset in every variant."""
    if not table_file.exists():
        return {}
    content = table_file.read_bytes()
    offset = min(5 * 16384 + 96, len(content) // 2 + 96)
    return {
        "file": f"{MARKER_SCHEMA}/{table_file.name}",
        "offset": offset,
        "hex": content[offset : offset + 128].hex(),
        "marker_offset": find_bytes(table_file, marker.encode()),
    }
