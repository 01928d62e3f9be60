"""Rules for the logs from which rows can be read although the tables are encrypted."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ...controls.encryption.plaintext_files import find_plaintext_binary_logs
from ...errors import TargetError
from ..context import AuditContext
from ..rule import CheckResult, check_variables, define_rule, fail_if_any
from .audit_log import has_audit_facility

# By the variable that names a text log: an entry with a statement. The audit plugin always logs its own settings.
_STATEMENT_ENTRIES = {
    "general_log_file": re.compile(rb" (Query|Execute)\t"),
    "slow_query_log_file": re.compile(rb"# Query_time:"),
    "server_audit_file_path": re.compile(rb",QUERY,(?![^,]*,'(?i:SET\s+(GLOBAL\s+|@@GLOBAL\.)server_audit_))"),
}
_CHUNK_BYTES = 1 << 20
_DEFAULT_AUDIT_LOG = "server_audit.log"
_LOG_TABLES = ("mysql/general_log.CSV", "mysql/slow_log.CSV")


@define_rule(
    "encryption.binary-log", "medium", "Encrypt the binary log, and purge the older files.", "encryption: full"
)
def check_binary_log(context: AuditContext) -> CheckResult:
    failure_prefix = "written before encryption was on"
    if context.variables["log_bin"] == "ON":
        variables_result = check_variables(context, encrypt_binlog=("ON",), binlog_encryption=("ON",))
        if not variables_result.passed:
            return variables_result
        if context.flavour.reports_binary_log_encryption:
            unencrypted = [
                name for name, _unused, encrypted in context.session.run("SHOW BINARY LOGS") if encrypted != "Yes"
            ]
            if unencrypted:
                return fail_if_any(unencrypted, failure_prefix, "")
    violations = find_plaintext_binary_logs(context.get_local_path("."), context.variables)
    return fail_if_any(violations, failure_prefix, "no binary or relay log on disk is in plaintext")


@define_rule("encryption.text-logs", "medium", "Switch these logs off, or keep them on an encrypted volume.")
def check_text_logs(context: AuditContext) -> CheckResult:
    variables = context.variables
    violations = [f"{name} is ON" for name in ("general_log", "slow_query_log") if variables.get(name) == "ON"]
    events = variables.get("server_audit_events")
    if variables.get("server_audit_logging") == "ON" and (not events or "QUERY" in events):
        violations.append(f"server_audit logs {events or 'every event'}")
    try:
        violations += map(str, _find_logs_with_statements(context))
    except (TargetError, OSError):
        if not violations:
            raise
    if not violations and "server_audit" not in context.audit_plugins and has_audit_facility(context):
        raise TargetError("an audit plugin or component is loaded, and labkit cannot read whether it logs statements")
    return fail_if_any(violations, "statements in plaintext, values included", "no text log holds a statement")


def _find_logs_with_statements(context: AuditContext) -> Iterator[Path]:
    """Yield the text logs that hold a statement. A rotated log that is compressed is assumed to hold one."""
    yield from (path for path in map(context.get_local_path, _LOG_TABLES) if path.stat().st_size)
    for variable, entry in _STATEMENT_ENTRIES.items():
        log_path = context.get_local_path(context.variables.get(variable) or _DEFAULT_AUDIT_LOG)
        log_path = log_path / _DEFAULT_AUDIT_LOG if log_path.is_dir() else log_path
        for path in sorted(log_path.parent.iterdir()) if log_path.parent.exists() else []:
            if path.name.startswith(log_path.name) and path.is_file():
                is_compressed = path.suffix in (".gz", ".xz", ".zst", ".bz2")
                if is_compressed or _has_entry(path, entry):
                    yield path


def _has_entry(path: Path, entry: re.Pattern[bytes]) -> bool:
    with path.open("rb") as file:
        return any(map(entry.search, iter(lambda: file.read(_CHUNK_BYTES) + file.readline(), b"")))
