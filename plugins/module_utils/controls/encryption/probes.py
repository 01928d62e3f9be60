"""The writes and searches that show encryption. The lab's proof and a managed server's verification share them."""

from __future__ import annotations

import secrets
from pathlib import Path

from ... import keyring
from ...database.option_strength import read_server_options
from ...database.tablespaces import Tablespace
from ...managed.probe_account import PROBE_SCHEMA
from ...option_files import is_on
from ...proofs import Proof
from ...server import Server
from ...sql import Session, SqlError
from ...system.files import find_bytes, find_files_containing
from .plaintext_files import is_plaintext_log

OPTION_FILE = "50-encryption.cnf"
_ROW_COUNT = 400  # with the padding, enough to spill the binary log's cache into a temporary file
_CANNOT_CREATE_TABLE = 1005
_MAX_SEARCHED_REDO_BYTES = 512 << 20  # a larger log would take seconds to read


def create_marked_table(admin: Session, schema: str) -> None:
    """Recreate `schema` with an empty table `marked`. Both get the server's default encryption."""
    admin.run(f"DROP DATABASE IF EXISTS {schema}")
    admin.run(f"CREATE DATABASE {schema}")
    admin.run(f"CREATE TABLE {schema}.marked (id INT PRIMARY KEY, secret VARCHAR(255)) ENGINE = InnoDB")


def write_marked_rows(admin: Session, schema: str, marker: str) -> None:
    for first_row in range(0, _ROW_COUNT, 100):
        rows = ", ".join(f"({row}, '{marker * 6}')" for row in range(first_row, first_row + 100))
        admin.run(f"INSERT INTO {schema}.marked VALUES {rows}")
    # The old values go to the undo log.
    admin.run(f"UPDATE {schema}.marked SET secret = CONCAT('updated ', %s) WHERE id >= %s", marker, _ROW_COUNT // 2)


def flush_marked_table(admin: Session, schema: str) -> None:
    """Have the server write the pages of the table `marked` to its file."""
    admin.run(f"FLUSH LOCAL TABLES {schema}.marked FOR EXPORT")
    admin.run("UNLOCK TABLES")


def expect_opt_out_refused(proof: Proof, admin: Session, schema: str) -> None:
    """Record whether a table with ENCRYPTED = NO is refused. MariaDB's levels forbid one; MySQL's set a default."""
    try:
        admin.run(f"CREATE TABLE {schema}.labkit_opt_out (id INT PRIMARY KEY) ENGINE = InnoDB ENCRYPTED = NO")
    except SqlError as error:
        if error.code != _CANNOT_CREATE_TABLE:
            raise
        proof.expect(True, "a table with ENCRYPTED = NO was refused")
    else:
        admin.run(f"DROP TABLE {schema}.labkit_opt_out")
        proof.expect(False, "a table with ENCRYPTED = NO was accepted")


def verify_encryption(proof: Proof, server: Server, admin: Session) -> None:
    """Record whether a managed `server` has its keys, and hides a new marker as its staged options require."""
    options = read_server_options([server.option_dir / OPTION_FILE])
    if not _expect_active_keyring(proof, server, admin) or not options:
        return
    marker, variables = secrets.token_hex(16), admin.get_all_variables()
    try:
        _create_table_in_own_file(admin, has_file_per_table=variables.get("innodb_file_per_table", "ON") == "ON")
        write_marked_rows(admin, PROBE_SCHEMA, marker)
        flush_marked_table(admin, PROBE_SCHEMA)
        _expect_hidden_in_tablespace(proof, server.datadir / PROBE_SCHEMA / "marked.ibd", marker)
        if server.traits.has_encryption_threads:
            expect_opt_out_refused(proof, admin, PROBE_SCHEMA)
    finally:
        admin.run(f"DROP DATABASE IF EXISTS {PROBE_SCHEMA}")
    if any(is_on(options.get(name, "OFF")) for name in ("innodb_encrypt_log", "innodb_redo_log_encrypt")):
        _expect_hidden_in_redo_log(proof, server.datadir / variables["innodb_log_group_home_dir"], marker)
        if variables["log_bin"] == "ON":
            log = (server.datadir / variables["log_bin_basename"]).with_name(admin.run("SHOW BINARY LOGS")[-1][0])
            is_plaintext = is_plaintext_log(log)
            proof.expect(not is_plaintext, f"{log.name} is {'not ' * is_plaintext}encrypted")


def _expect_active_keyring(proof: Proof, server: Server, admin: Session) -> bool:
    if server.traits.has_keyring:
        status = keyring.read_keyring_status(admin).get("Component_status", "not loaded")
    else:
        rows = admin.run(
            "SELECT PLUGIN_STATUS FROM information_schema.PLUGINS WHERE PLUGIN_NAME = 'file_key_management'"
        )
        status = rows[0][0] if rows else "not loaded"
    is_active = status.lower() == "active"
    proof.expect(is_active, f"the keyring is {status.lower()}")
    return is_active


def _create_table_in_own_file(admin: Session, *, has_file_per_table: bool) -> None:
    if not has_file_per_table:
        admin.run("SET GLOBAL innodb_file_per_table = ON")
    try:
        create_marked_table(admin, PROBE_SCHEMA)
    finally:
        if not has_file_per_table:
            admin.run("SET GLOBAL innodb_file_per_table = OFF")


def _expect_hidden_in_tablespace(proof: Proof, path: Path, marker: str) -> None:
    """Record whether the file at `path` hides `marker`. Its absence counts only if the rows' pages are in the file."""
    content = path.read_bytes()
    if find_bytes(path, marker.encode()) is not None or Tablespace(path.stem, path, False).is_readable_on_disk():
        proof.expect(False, f"a new marker is readable in {path}")
    elif len(content) - content.count(0) < _ROW_COUNT * len(marker) // 2:
        proof.cannot_tell(f"the marked rows were not written to {path}")
    else:
        proof.expect(True, "a new marker is unreadable in its tablespace")


def _expect_hidden_in_redo_log(proof: Proof, directory: Path, marker: str) -> None:
    paths = [*directory.glob("ib_logfile*"), *directory.glob("#innodb_redo/#ib_redo*[0-9]")]
    if not paths:
        proof.cannot_tell(f"{directory} holds no redo log")
    elif sum(path.stat().st_size for path in paths if path.exists()) > _MAX_SEARCHED_REDO_BYTES:
        proof.add_evidence(f"the redo log exceeds {_MAX_SEARCHED_REDO_BYTES >> 20} MiB, so only its option was checked")
    else:
        is_readable = bool(find_files_containing(paths, marker.encode()))
        proof.expect(not is_readable, f"it is {'' if is_readable else 'un'}readable in the redo log")
