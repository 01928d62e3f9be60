"""Converts existing tables to an encryption level and key."""

from __future__ import annotations

import re
import time
from pathlib import Path

from ... import keyring
from ...database.flavours.registry import get_flavour
from ...database.schemas import SYSTEM_SCHEMAS
from ...database.tablespaces import read_tablespaces
from ...errors import TargetError
from ...server import Server
from ...sql import Session, quote_identifier
from ...system.files import read_text_or_empty

_STALL_TIMEOUT_SECONDS = 60
_TABLES_QUERY = (
    "SELECT TABLE_SCHEMA, TABLE_NAME, CREATE_OPTIONS FROM information_schema.TABLES"
    " WHERE ENGINE = 'InnoDB' AND TABLE_SCHEMA NOT IN %s"
)
_ROTATING_QUERY = (
    "SELECT NAME, KEY_ROTATION_PAGE_NUMBER FROM information_schema.INNODB_TABLESPACES_ENCRYPTION"
    " WHERE ROTATING_OR_FLUSHING"
)


def list_tables_to_rewrite(admin: Session, flavour: str, level: str, key_id: int) -> list[str]:
    """Return the names of the user tables that applying `level` and `key_id` would rewrite."""
    has_threads = get_flavour(flavour).has_encryption_threads
    mismatched = [space for space in read_tablespaces(admin, flavour) if space.is_encrypted != (level != "off")]
    altered = (
        _build_mariadb_clauses(admin, level, key_id) if has_threads else _list_mismatched_mysql_tables(admin, level)
    )
    table_names = {*(space.name for space in mismatched if space.holds_user_table), *map("/".join, altered)}
    if any(space.name == "innodb_system" for space in mismatched) and has_threads and level != "tables":
        system_tablespace_tables = admin.run("SELECT NAME FROM information_schema.INNODB_SYS_TABLES WHERE SPACE = 0")
        table_names.update(
            name for (name,) in system_tablespace_tables if "/" in name and name.partition("/")[0] not in SYSTEM_SCHEMAS
        )
    return sorted(table_names)


def plan_conversion(server: Server, admin: Session, level: str, key_id: int) -> tuple[list[str], bool]:
    """Return the statements that bring `server` to `level` and `key_id`, and whether pages remain to rewrite."""
    statements = _build_alter_statements(admin, server.flavour, level, key_id)
    if server.traits.has_keyring and level != "off":
        statements += _build_rotation_statements(
            server.flavour, server.key_dir / server.traits.key_file_name, level, key_id
        )
    return statements, server.traits.has_encryption_threads and bool(list_pending_tablespaces(admin, level))


def _build_alter_statements(admin: Session, flavour: str, level: str, key_id: int) -> list[str]:
    """Return the ALTER statements that convert the existing schemas and tables to `level` and `key_id`."""
    if not get_flavour(flavour).has_encryption_threads:
        return _build_mysql_statements(admin, level)
    alterations = _build_mariadb_clauses(admin, level, key_id)
    return [f"ALTER TABLE {quote_identifier(*table)} {clauses}" for table, clauses in alterations.items()]


def list_pending_tablespaces(admin: Session, level: str) -> list[object]:
    """Return MariaDB's tablespaces that are being rotated, or that do not match innodb_encrypt_tables.

    One that is being rotated comes with its current page number, so the result changes as long as there is progress.
    """
    expects_encrypted = admin.fetch_value("SELECT @@innodb_encrypt_tables") != "OFF"
    rotating = admin.run(_ROTATING_QUERY)
    spaces = [
        space
        for space in read_tablespaces(admin, "mariadb")
        if space.holds_user_table or (level != "tables" and space.name.startswith(("innodb_system", "innodb_undo")))
    ]
    return [*rotating, *(space.name for space in spaces if space.is_encrypted != expects_encrypted)]


def rewrite_pending_tablespaces(admin: Session, level: str, iops: int) -> None:
    """Run MariaDB's encryption threads at `iops` until the tablespaces match innodb_encrypt_tables.

    The threads' settings are restored afterwards. Raises TargetError after _STALL_TIMEOUT_SECONDS with no progress.
    """
    original_settings = admin.run("SELECT @@innodb_encryption_threads, @@innodb_encryption_rotation_iops")[0]
    set_statement = "SET GLOBAL innodb_encryption_threads = %s, innodb_encryption_rotation_iops = %s"
    admin.run(set_statement, max(original_settings[0], 2), iops)
    try:
        # Only an assignment makes the threads examine tablespaces that were encrypted before the server started.
        admin.run("SET GLOBAL innodb_encrypt_tables = %s", admin.fetch_value("SELECT @@innodb_encrypt_tables"))
        previous, last_progress_time = None, time.monotonic()
        while pending := list_pending_tablespaces(admin, level):
            if pending != previous:
                previous, last_progress_time = pending, time.monotonic()
            elif time.monotonic() - last_progress_time > _STALL_TIMEOUT_SECONDS:
                raise TargetError(
                    f"these tablespaces are not being rewritten: {pending}; "
                    f"no progress in {_STALL_TIMEOUT_SECONDS} seconds"
                )
            time.sleep(0.05)
    finally:
        admin.run(set_statement, *original_settings)


def _build_mariadb_clauses(admin: Session, level: str, key_id: int) -> dict[tuple[str, str], str]:
    """Return the ALTER TABLE clauses for each (schema, table) that the encryption threads cannot convert.

    The threads skip a table that has its own ENCRYPTED option, and never change a table's key.
    """
    alterations = {}
    for schema, table, options in admin.run(_TABLES_QUERY, SYSTEM_SCHEMAS):
        table_options = {name.upper(): value.upper() for name, value in re.findall(r"`(\w+)`='?(\w+)", options or "")}
        clauses = (
            ["ENCRYPTED = DEFAULT"] if table_options.get("ENCRYPTED") == ("YES" if level == "off" else "NO") else []
        )
        if level != "off" and int(table_options.get("ENCRYPTION_KEY_ID", 1)) != key_id:
            clauses.append(f"ENCRYPTION_KEY_ID = {key_id}")
        if clauses:
            alterations[schema, table] = ", ".join(clauses)
    return alterations


def _list_mismatched_mysql_tables(admin: Session, level: str) -> list[tuple[str, str]]:
    return [
        (schema, table)
        for schema, table, options in admin.run(_TABLES_QUERY, SYSTEM_SCHEMAS)
        if ("ENCRYPTION='Y'" in options.upper()) == (level == "off")
    ]


def _build_mysql_statements(admin: Session, level: str) -> list[str]:
    """Return MySQL's ALTER statements for `level`: default_table_encryption affects no existing schema or table."""
    encryption_value = "N" if level == "off" else "Y"
    schemas = admin.run(
        "SELECT SCHEMA_NAME FROM information_schema.SCHEMATA WHERE LEFT(DEFAULT_ENCRYPTION, 1) <> %s"
        " AND SCHEMA_NAME NOT IN %s",
        encryption_value,
        SYSTEM_SCHEMAS,
    )
    statements = [
        f"ALTER SCHEMA {quote_identifier(*schema)} DEFAULT ENCRYPTION '{encryption_value}'" for schema in schemas
    ]
    statements += [
        f"ALTER TABLE {quote_identifier(*table)} ENCRYPTION '{encryption_value}'"
        for table in _list_mismatched_mysql_tables(admin, level)
    ]
    if any(
        space.name == "mysql" and space.is_encrypted != (level == "full") for space in read_tablespaces(admin, "mysql")
    ):
        statements.append(f"ALTER TABLESPACE mysql ENCRYPTION '{'Y' if level == 'full' else 'N'}'")
    return statements


def _build_rotation_statements(flavour: str, key_file: Path, level: str, requested_generation: int) -> list[str]:
    """Return the statements that rotate MySQL's master keys up to `requested_generation`.

    A rotation re-encrypts each tablespace's key, and rewrites no table.
    """
    rotation_count = requested_generation - max(1, keyring.get_highest_key_id(flavour, read_text_or_empty(key_file)))
    binary_log = ["ALTER INSTANCE ROTATE BINLOG MASTER KEY"] if rotation_count > 0 and level == "full" else []
    return binary_log + ["ALTER INSTANCE ROTATE INNODB MASTER KEY"] * rotation_count
