"""Rules for the encryption of InnoDB's files, according to the server and according to their content."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Callable

from ...database.innodb_pages import PageLayout, count_plaintext_pages, count_plaintext_redo_blocks, read_layout
from ...database.tablespaces import Tablespace, list_non_innodb_tables
from ...errors import TargetError
from ..context import AuditContext
from ..rule import CheckResult, check_variables, define_rule, fail_if_any, format_name_list

_ON = ("ON",)
_MAX_SCAN_BYTES = 2 << 30  # that one rule reads, unless the audit is thorough
_INNODB_SYSTEM = "innodb_system"


@define_rule("encryption.tables", "medium", "Encrypt every InnoDB table.", "encryption: tables")
def check_table_encryption(context: AuditContext) -> CheckResult:
    tablespaces = _list_user_tablespaces(context)
    unencrypted = [tablespace.name for tablespace in tablespaces if not tablespace.is_encrypted]
    if not any(tablespace.name == _INNODB_SYSTEM and tablespace.is_encrypted for tablespace in context.tablespaces):
        query = f"""SELECT NAME FROM information_schema.{context.flavour.innodb_tables_view}
            WHERE SPACE = 0 AND NAME LIKE '%/%' AND NAME NOT LIKE 'mysql/%'"""
        unencrypted += [f"{name} (in the system tablespace)" for (name,) in context.session.run(query)]
    return fail_if_any(
        unencrypted, "not encrypted", f"{len(tablespaces)} of {len(tablespaces)} users' tablespaces are encrypted"
    )


@define_rule("encryption.on-disk", "medium", "Encrypt these tables, or rebuild them if they are.", "encryption: tables")
def check_files_on_disk(context: AuditContext) -> CheckResult:
    sizes = {
        tablespace: context.get_local_path(str(tablespace.path)).stat().st_size
        for tablespace in _list_user_tablespaces(context)
    }
    readable, bytes_read, unread_count = [], 0, 0
    for tablespace in sorted(sizes, key=sizes.__getitem__):
        if not tablespace.is_encrypted:
            readable.append(tablespace.name)
        elif bytes_read + sizes[tablespace] > _MAX_SCAN_BYTES and not context.is_thorough:
            unread_count += 1
        else:
            bytes_read += sizes[tablespace]
            layout = read_layout(tablespace.path)
            if tablespace.is_readable_on_disk() or count_plaintext_pages(tablespace.path, context.flavour, layout):
                readable.insert(0, f"{tablespace.name} (although the server calls it encrypted)")
    if unread_count and not readable:
        raise TargetError(
            f"the {unread_count} largest of {len(sizes)} tablespaces were not read; --thorough reads them all"
        )
    return fail_if_any(readable, "plaintext on disk", f"no page of rows is readable in any file ({len(sizes)} read)")


@define_rule("encryption.other-engines", "medium", "Convert these tables to InnoDB.")
def check_other_engines(context: AuditContext) -> CheckResult:
    context.require_privilege("SELECT")
    violations = [f"{name} ({engine})" for name, engine in list_non_innodb_tables(context.session)]
    if context.flavour.has_column_stats_table and context.session.run("SELECT 1 FROM mysql.column_stats LIMIT 1"):
        violations.append("mysql/column_stats (Aria, with values of other tables' columns)")
    return fail_if_any(violations, "outside InnoDB, so not shown to be encrypted", "every stored table is in InnoDB")


@define_rule("encryption.system-tablespaces", "medium", "Encrypt the system and undo tablespaces.", "encryption: full")
def check_system_tablespaces(context: AuditContext) -> CheckResult:
    system_name = context.flavour.system_tablespace
    internal_tablespaces = [
        tablespace
        for tablespace in context.tablespaces
        if tablespace.name == system_name or _is_internal_tablespace(tablespace, "innodb_undo")
    ]
    if not any(tablespace.name == system_name for tablespace in internal_tablespaces):
        raise TargetError(f"the server does not list its tablespace {system_name}")
    names = ", ".join(tablespace.name for tablespace in internal_tablespaces)
    if all(tablespace.is_encrypted for tablespace in internal_tablespaces):
        layouts = {
            path: read_layout(path)
            for path in (context.get_local_path(str(tablespace.path)) for tablespace in internal_tablespaces)
        }
        doublewrite = context.get_local_path(context.variables.get("innodb_doublewrite_dir", "")).glob("*.dblwr")
        layouts.update(dict.fromkeys(doublewrite, PageLayout(int(context.variables["innodb_page_size"]))))
        _require_no_old_plaintext(
            context, layouts, lambda path: count_plaintext_pages(path, context.flavour, layouts[path])
        )
    return fail_if_any(
        (tablespace.name for tablespace in internal_tablespaces if not tablespace.is_encrypted),
        "not encrypted",
        f"encrypted: {names}",
    )


@define_rule("encryption.redo-log", "medium", "Encrypt the redo log.", "encryption: full")
def check_redo_log(context: AuditContext) -> CheckResult:
    result = check_variables(context, innodb_encrypt_log=_ON, innodb_redo_log_encrypt=_ON)
    if result.passed and not context.flavour.recreates_redo_log:
        directory = context.get_local_path(context.variables["innodb_log_group_home_dir"])
        files = [*directory.glob("#innodb_redo/*"), *directory.glob("ib_logfile*")]
        _require_no_old_plaintext(context, files, count_plaintext_redo_blocks)
    return result


@define_rule("encryption.temporary-files", "low", "Encrypt temporary tables and files.", "encryption: full")
def check_temporary_files(context: AuditContext) -> CheckResult:
    if "encrypt_tmp_files" not in context.variables:
        raise TargetError("this server cannot encrypt them, and labkit cannot tell whether their volume does")
    return check_variables(
        context,
        encrypt_tmp_files=_ON,
        encrypt_tmp_disk_tables=_ON,
        innodb_encrypt_temporary_tables=_ON,
        innodb_temp_tablespace_encrypt=_ON,  # Percona's
    )


@define_rule(
    "encryption.key-location", "high", "Move the keys out of the datadir, and give their password as FILE:path."
)
def check_key_location(context: AuditContext) -> CheckResult:
    password = context.variables.get("file_key_management_filekey", "")
    if password and not password.startswith("FILE:"):
        return CheckResult(False, "any account can read the key file's password in file_key_management_filekey")
    files = list_key_files(context)
    datadir = context.resolve_path(".")
    files_in_datadir = (path for path in files if context.resolve_path(str(path)).is_relative_to(datadir))
    pass_evidence = f"outside the datadir: {', '.join(map(str, files))}" if files else "the server has no key file"
    return fail_if_any(files_in_datadir, "in the datadir, so in every copy of it", pass_evidence)


def list_key_files(context: AuditContext) -> list[Path]:
    """Return the files that hold the server's encryption keys, or the password of those keys."""
    variables = context.variables
    names = [variables.get(name, "") for name in ("file_key_management_filename", "keyring_file_data")]
    if variables.get("file_key_management_filekey", "").startswith("FILE:"):
        names.append(variables["file_key_management_filekey"].removeprefix("FILE:"))
    if context.flavour.has_keyring:
        query = "SELECT STATUS_VALUE FROM performance_schema.keyring_component_status WHERE STATUS_KEY = 'Data_file'"
        names += [name for (name,) in context.session.run(query)]
    return [context.get_path(name) for name in names if name]


def _require_no_old_plaintext(
    context: AuditContext, files: Collection[Path], count_plaintext: Callable[[Path], int]
) -> None:
    """Raise TargetError if one of `files` holds plaintext from before encryption, which may or may not be rows."""
    if sum(path.stat().st_size for path in files) > _MAX_SCAN_BYTES and not context.is_thorough:
        raise TargetError("encryption is on, but the files are too large to search for older data without --thorough")
    if names := tuple(path.name for path in sorted(files) if count_plaintext(path)):
        raise TargetError(
            f"encryption is on, but plaintext from before it stays until reused in {format_name_list(names)}"
        )


def _list_user_tablespaces(context: AuditContext) -> list[Tablespace]:
    """Return the tablespaces of users' tables, including MySQL's general tablespaces, whose names have no schema."""
    return [
        tablespace
        for tablespace in context.tablespaces
        if tablespace.holds_user_table
        or not ("/" in tablespace.name or tablespace.name == "mysql" or _is_internal_tablespace(tablespace, "innodb_"))
    ]


def _is_internal_tablespace(tablespace: Tablespace, prefix: str) -> bool:
    return "/" not in tablespace.name and tablespace.name.startswith(prefix)
