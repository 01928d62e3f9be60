"""Rules for the server's audit log."""

from __future__ import annotations

from ...errors import TargetError
from ..context import AuditContext
from ..rule import CheckResult, define_rule

# Plugins of the type AUDIT that keep no audit log, by name prefix.
_NON_LOGGING_PLUGINS = (
    *("sha2_cache_cleaner", "sql_error_log", "query_response_time", "connection_control", "rewriter"),
    *("ddl_rewriter", "version_tokens", "mysql_firewall", "mysqlx"),
)
# Used by Percona's and Oracle's audit components, and by the built-in auditing of cloud providers' builds.
_AUDIT_VARIABLE_PREFIXES = ("audit_log", "server_audit_")
_STREAM_PATHS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")


@define_rule("audit-log.active", "medium", "Load an audit plugin, and log connections.", "audit: connections")
def check_audit_log_active(context: AuditContext) -> CheckResult:
    if "server_audit" not in context.audit_plugins:
        if has_audit_facility(context):
            raise TargetError("an audit plugin or component is loaded, but labkit cannot read which events it keeps")
        return CheckResult(False, "no audit plugin is loaded")
    status = context.session.get_status("Server_audit_active", "Server_audit_last_error")
    if status.get("Server_audit_active") != "ON":
        return CheckResult(False, f"server_audit is not logging. {status.get('Server_audit_last_error', '')}".strip())
    events = context.variables["server_audit_events"]
    if events and "CONNECT" not in events.split(","):
        return CheckResult(False, f"server_audit logs {events}")
    if context.variables["server_audit_output_type"] != "file":
        return CheckResult(True, f"server_audit logs {events or 'every event'} to syslog")
    name = context.variables["server_audit_file_path"]
    if name.startswith(_STREAM_PATHS):
        raise TargetError(f"server_audit writes to {name}, and labkit cannot tell whether anything keeps that")
    path = context.resolve_path(name)
    is_persistent = not path.is_relative_to("/dev") or path.is_relative_to("/dev/shm")
    return CheckResult(is_persistent, f"server_audit logs {events or 'every event'} to {path}")


@define_rule("audit-log.permanent", "low", "Load the audit plugin with FORCE_PLUS_PERMANENT.", "audit: connections")
def check_audit_log_permanent(context: AuditContext) -> CheckResult:
    plugins = _list_audit_plugins(context)
    if not plugins and has_audit_facility(context):
        raise TargetError("the audit log is not a plugin's, so labkit cannot tell whether it can be unloaded")
    if not plugins:
        return CheckResult(False, "no audit plugin is loaded")
    removable = [name for name in plugins if context.audit_plugins[name] != "FORCE_PLUS_PERMANENT"]
    return CheckResult(
        not removable, f"{', '.join(removable or plugins)} {'can' if removable else 'cannot'} be unloaded"
    )


def has_audit_facility(context: AuditContext) -> bool:
    """Return whether the server has any audit plugin, audit component or built-in auditing."""
    return bool(_list_audit_plugins(context)) or any(
        name.startswith(_AUDIT_VARIABLE_PREFIXES) for name in context.variables
    )


def _list_audit_plugins(context: AuditContext) -> list[str]:
    return [name for name in context.audit_plugins if not name.startswith(_NON_LOGGING_PLUGINS)]
